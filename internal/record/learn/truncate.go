package learn

import (
	"io"

	"sallyport/policy"
)

// maxString keeps whole any body that the gate would inspect, unless it is mostly escapes.
const maxString = 2 * policy.MaxQueryBody

// maxRun keeps whole any number that a HAR has use for.
const maxRun = 1024

// truncatingReader shortens the long strings, numbers and blanks of a JSON text. A decoder holds each whole, even
// one that it skips, and in a HAR one string may be a whole video.
type truncatingReader struct {
	source   io.Reader
	inString bool
	length   int  // of the current string
	escaped  bool // the last byte was the backslash of an escape
	hexLeft  int  // digits of a \u escape still to come
	dropping bool

	digits, blanks int // in a row, outside strings
}

func (c *truncatingReader) Read(p []byte) (int, error) {
	for {
		n, err := c.source.Read(p)
		kept := 0
		for _, b := range p[:n] {
			if c.keeps(b) {
				p[kept] = b
				kept++
			}
		}
		if kept > 0 || n == 0 || err != nil {
			return kept, err
		}
	}
}

func (c *truncatingReader) keeps(b byte) bool {
	switch {
	case !c.inString:
		c.inString, c.length = b == '"', 0
		c.digits = extended(c.digits, '0' <= b && b <= '9')
		c.blanks = extended(c.blanks, b == ' ' || b == '\t' || b == '\r' || b == '\n')
		return c.digits+c.blanks <= maxRun
	case c.escaped:
		if c.escaped = false; b == 'u' {
			c.hexLeft = 4
		}
	case c.hexLeft > 0:
		c.hexLeft--
	case b == '"':
		c.inString, c.dropping = false, false
		return true
	default:
		c.escaped, c.dropping = b == '\\', c.length >= maxString
	}
	c.length++
	return !c.dropping
}

func extended(run int, goesOn bool) int {
	if !goesOn {
		return 0
	}
	return run + 1
}
