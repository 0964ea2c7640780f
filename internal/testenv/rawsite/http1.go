package rawsite

import (
	"bufio"
	"io"
	"net/http/httputil"
	"strconv"
	"strings"
)

func (c *connection) serveHTTP1() {
	reader := bufio.NewReader(c)
	for {
		a := Arrival{Hello: c.hello, Head: readLines(reader)}
		site := c.server.site(a.Header("Host"))
		if site == nil {
			return
		}
		var rest string
		a.Method, rest, _ = strings.Cut(a.Head[0], " ")
		a.Target, _, _ = strings.Cut(rest, " HTTP/")
		answer := site.answer(a)
		if !answer.Early {
			a.Body = readBody(reader, a)
		}
		site.note(a)
		c.play(site, answer, func(p Part) { _, _ = io.WriteString(c, p.Bytes) })
		if answer.Early {
			readBody(reader, a)
		}
	}
}

// readLines reads up to an empty line. A line that ends in anything but CRLF keeps its end.
func readLines(reader *bufio.Reader) (lines []string) {
	for {
		line, err := reader.ReadString('\n')
		if err != nil {
			return nil
		}
		if line == "\r\n" {
			return lines
		}
		lines = append(lines, strings.TrimSuffix(line, "\r\n"))
	}
}

// readBody returns what came: a request that was cut short has still arrived.
func readBody(reader *bufio.Reader, a Arrival) []byte {
	if a.Header("Transfer-Encoding") != "" {
		body, _ := io.ReadAll(httputil.NewChunkedReader(reader))
		readLines(reader)
		return body
	}
	length, _ := strconv.ParseInt(a.Header("Content-Length"), 10, 64)
	body, _ := io.ReadAll(io.LimitReader(reader, length))
	return body
}
