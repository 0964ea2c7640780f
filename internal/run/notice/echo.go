package notice

import (
	"io"
	"log/slog"
	"strings"
)

// Echo returns a stand-in for w that also gives each message's text to tell, which must not wait.
func Echo(w io.Writer, tell func(text string)) io.Writer {
	if log, ok := w.(*Log); ok {
		return newLog(func(m message) {
			log.out.send(m)
			tell(m.text())
		})
	}
	return echo{w, tell}
}

type echo struct {
	io.Writer
	tell func(string)
}

func (e echo) Write(text []byte) (int, error) {
	e.tell(string(text))
	return e.Writer.Write(text)
}

// Relay prints what another process's Echo told, made safe again. It never waits for the writer.
func (p *Printer) Relay(text string) {
	lines := split(text)
	for i := range lines {
		lines[i] = strings.TrimPrefix(lines[i], prefix)
	}
	p.send(slog.LevelInfo, lines...)
}
