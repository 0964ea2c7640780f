package notice

import (
	"log/slog"
	"strings"
	"time"

	"sallyport/internal/text/plaintext"
)

const maxEntry = 8000 // runes of a message in a Log

// A message is written whole, so that the agent's output cannot land inside it.
type message struct {
	time  time.Time
	level slog.Level
	lines []string // safe for a terminal

	run, policy, layer, reason string
}

func newMessage(level slog.Level, lines ...string) message {
	m := message{time: time.Now(), level: level}
	for _, line := range lines {
		m.lines = append(m.lines, plaintext.Line(line, maxLine))
	}
	return m
}

func split(text string) []string { return strings.Split(strings.TrimRight(text, "\n"), "\n") }

// text is the message as a terminal gets it.
func (m message) text() string { return prefix + strings.Join(m.lines, "\n"+prefix) + "\n" }

// oneLine is the message as a Log gets it. With no line break, no viewer can show a part as an entry of its own.
func (m message) oneLine() string {
	trimmed := make([]string, len(m.lines))
	for i, line := range m.lines {
		trimmed[i] = strings.TrimSpace(line)
	}
	return plaintext.Line(strings.Join(trimmed, " | "), maxEntry)
}

// fields lists those that are set.
func (m message) fields() []slog.Attr {
	var set []slog.Attr
	for _, field := range [][2]string{{"run", m.run}, {"policy", m.policy}, {"layer", m.layer}, {"reason", m.reason}} {
		if field[1] != "" {
			set = append(set, slog.String(field[0], plaintext.Line(field[1], maxText)))
		}
	}
	return set
}
