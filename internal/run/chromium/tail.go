package chromium

import (
	"strings"
	"sync"

	"sallyport/internal/text/plaintext"
)

const (
	tailBytes     = 16 << 10
	tailLines     = 8
	tailLineRunes = 400
)

// tail keeps the end of the browser's stderr.
type tail struct {
	mu   sync.Mutex
	text []byte
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, p...)
	if excess := len(t.text) - tailBytes; excess > 0 {
		t.text = t.text[:copy(t.text, t.text[excess:])]
	}
	return len(p), nil
}

// lastLines returns the last lines, each on an indented line of its own. It
// leaves out complaints about D-Bus, which no box has, and pages' console output.
func (t *tail) lastLines() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	var lines []string
	for line := range strings.Lines(string(t.text)) {
		line = strings.TrimSpace(line)
		if line != "" && !strings.Contains(line, "dbus/") && !strings.Contains(line, ":CONSOLE") {
			lines = append(lines, "\n  "+plaintext.Line(line, tailLineRunes))
		}
	}
	return strings.Join(lines[max(0, len(lines)-tailLines):], "")
}
