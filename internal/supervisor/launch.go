package supervisor

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"

	"sallyport/audit"
	"sallyport/internal/browser"
	"sallyport/internal/endpoint"
	"sallyport/internal/plaintext"
	"sallyport/internal/shim"
	"sallyport/internal/tunnel"
	"sallyport/policy"
)

const maxRemarks = 500 // distinct things that are said once in a run

// launcher is the gatehouse of a run in this process: each launch is a browser of its own.
type launcher struct {
	run *run

	mu   sync.Mutex
	said map[string]bool
}

func newLauncher(r *run) *launcher { return &launcher{run: r, said: map[string]bool{}} }

func (l *launcher) Version(context.Context) (string, error) { return l.run.version, nil }

// launchRefused is a launch's error that has been recorded and printed.
type launchRefused struct{ policy.Decision }

func (e launchRefused) Error() string {
	return fmt.Sprintf("Sallyport refused this (%s): %s %s", e.Reason, e.Message, e.Fix)
}

func (l *launcher) refuse(d policy.Decision) error {
	l.run.refused("sandbox", "a browser", d)
	return launchRefused{d}
}

func (l *launcher) Failed(err error) {
	if errors.As(err, &launchRefused{}) {
		return
	}
	l.run.note(audit.Event{Type: "browser_error", Message: err.Error()})
	l.run.notices.Say("%v", err)
}

func (l *launcher) unadmitted(d policy.Decision) { l.run.refused("cdp", "a CDP connection", d) }

func (l *launcher) standby() (endpoint.Source, string) {
	source := l.run.onDemand(l.Failed)
	return source, source.id
}

func (l *launcher) tunnels() tunnel.Config { return l.run.tunnels() }

func (l *launcher) open(ctx context.Context, args []string, folder shim.Folder) (*opened, error) {
	args, err := l.settleProxy(args)
	if err != nil {
		return nil, err
	}
	kept, err := l.openProfile(ctx, folder)
	if err != nil {
		return nil, err
	}
	flags, dropped := browser.FilterFlags(args)
	l.remark(args, dropped)
	_, noWindow := shim.Flag(args, "no-startup-window")
	b, err := l.run.startBrowserWith(ctx, browser.Options{Flags: flags, StartPage: !noWindow}, dropped, kept)
	if err != nil {
		return nil, err
	}
	source := &oneBrowser{id: newID(), get: func(context.Context) (*instance, error) { return b, nil }}
	return &opened{source: source, id: source.id, wait: func() error {
		select {
		case <-ctx.Done():
			b.stop()
		case <-b.ended:
		}
		return b.err
	}}, nil
}

// greet says what the run confines.
func (l *launcher) greet() {
	l.run.notices.Say("run %s, policy %q: %s", l.run.id, l.run.policy.Name, confinement(l.run.policy.Agent))
}

// remark says, once in a run, how a browser differs from the one that was asked for.
func (l *launcher) remark(args, dropped []string) {
	var names []string
	for _, name := range dropped {
		if l.firstTime(name) {
			names = append(names, plaintext.Line(name, 80))
		}
	}
	if len(names) > 0 {
		l.run.notices.Say("dropped browser flags: %s", strings.Join(names, " "))
	}
	if _, headless := shim.Flag(args, "headless"); !headless && l.firstTime("a headed browser") {
		l.run.notices.Say("a browser with a window was asked for; it runs headless")
	}
}

func (l *launcher) sayOnce(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); l.firstTime(text) {
		l.run.notices.Say("%s", text)
	}
}

func (l *launcher) firstTime(subject string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.said[subject] || len(l.said) == maxRemarks {
		return false
	}
	l.said[subject] = true
	return true
}

// newID returns 128 random bits in the shape of Chromium's ids.
func newID() string {
	b := make([]byte, 16)
	_, _ = rand.Read(b) // It never fails.
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}
