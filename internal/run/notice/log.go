package notice

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"strings"

	"github.com/coreos/go-systemd/v22/journal"
)

const maxLogQueued = 4096 // messages, of all runs together, that may wait for a Log

// A Log stands in for stderr, and turns what Printers and plain writes give it into structured entries.
// It is safe for concurrent use.
type Log struct{ out output }

func newLog(write func(message)) *Log { return &Log{out: output{write: write, limit: maxLogQueued}} }

// JSON returns a Log that writes one JSON object a line to w.
func JSON(w io.Writer) *Log {
	handler := slog.NewJSONHandler(w, &slog.HandlerOptions{ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		if a.Key == slog.MessageKey {
			a.Key = "message"
		}
		return a
	}})
	return newLog(func(m message) {
		record := slog.NewRecord(m.time.UTC(), m.level, m.oneLine(), 0)
		record.AddAttrs(m.fields()...)
		_ = handler.Handle(context.Background(), record) // there is nowhere else to report a broken stderr
	})
}

var priorities = map[slog.Level]journal.Priority{
	slog.LevelInfo: journal.PriInfo, slog.LevelWarn: journal.PriWarning, slog.LevelError: journal.PriErr,
}

// Journal returns a Log that gives each entry to send, which is journal.Send outside tests. An entry that
// cannot be sent becomes a line of stderr, behind the <PRIORITY> that journald reads from a stream.
func Journal(send func(string, journal.Priority, map[string]string) error, stderr io.Writer) *Log {
	return newLog(func(m message) {
		text, priority := m.oneLine(), priorities[m.level]
		fields := map[string]string{"SYSLOG_IDENTIFIER": "sallyport"}
		var labels strings.Builder
		for _, field := range m.fields() {
			fields["SALLYPORT_"+strings.ToUpper(field.Key)] = field.Value.String()
			fmt.Fprintf(&labels, "%s=%q ", field.Key, field.Value.String())
		}
		if send(text, priority, fields) != nil {
			_, _ = fmt.Fprintf(stderr, "<%d>%s%s%s\n", priority, labels.String(), prefix, text)
		}
	})
}

// Write makes one entry of each call, and waits as [Printer.Say] does.
func (l *Log) Write(text []byte) (int, error) {
	lines := split(string(text))
	for i := range lines {
		lines[i] = strings.TrimPrefix(lines[i], prefix)
	}
	if len(lines) > 1 || lines[0] != "" {
		l.out.send(newMessage(slog.LevelInfo, lines...))
		l.out.wait()
	}
	return len(text), nil
}
