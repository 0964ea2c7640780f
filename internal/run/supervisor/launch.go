package supervisor

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"sallyport/audit"
	"sallyport/internal/box/browser"
	"sallyport/internal/box/shim"
	"sallyport/internal/box/tunnel"
	"sallyport/internal/run/notice"
	"sallyport/internal/service/endpoint"
	"sallyport/internal/text/plaintext"
	"sallyport/policy"
)

// launcher is the gatehouse of a run in this process: each launch is a browser of its own.
type launcher struct{ run *Run }

func newLauncher(r *Run) *launcher { return &launcher{run: r} }

func (l *launcher) Version(context.Context) (string, error) { return l.run.BrowserVersion, nil }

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
	l.run.Notices.Say("%v", err)
}

func (l *launcher) unadmitted(d policy.Decision) { l.run.refused("cdp", "a CDP connection", d) }

func (l *launcher) standby() (endpoint.Source, string) {
	source := l.run.onDemand(l.Failed)
	return source, source.id
}

func (l *launcher) tunnels() tunnel.Config { return l.run.tunnels() }

func (l *launcher) open(ctx context.Context, args, env []string, folder shim.Folder) (*opened, error) {
	args, err := l.checkProxyFlags(args)
	if err != nil {
		return nil, err
	}
	kept, err := l.openProfile(ctx, folder)
	if err != nil {
		return nil, err
	}
	flags, dropped := browser.FilterFlags(args)
	if names := firstTimes(l.run.Notices, dropped); names != "" {
		l.run.Notices.Say("dropped browser flags: %s", names)
	}
	_, headless := shim.Flag(args, "headless")
	_, noWindow := shim.Flag(args, "no-startup-window")
	b, err := l.run.startBrowserWith(ctx, browser.Options{Flags: flags, Env: env, Headed: !headless, StartPage: !noWindow}, dropped, kept)
	if err != nil {
		return nil, err
	}
	if !headless {
		l.sayWhereToWatch(b)
	}
	source := &oneBrowser{id: newID(), get: func(context.Context) (*Instance, error) { return b, nil }}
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
	l.run.Notices.Say("run %s, policy %q: %s", l.run.ID, l.run.Policy.Name, confinement(l.run.Policy.Agent))
}

// sayWhereToWatch prints no sign-in link, since the agent may read what `run` prints.
func (l *launcher) sayWhereToWatch(b *Instance) {
	r := l.run
	if strings.HasPrefix(b.Version().Product, "HeadlessChrome/") {
		l.sayOnce("a headed browser was asked for, but %s is the headless shell, so it runs headless; "+
			"install full Chromium, and name it in browser.path if the shell is still chosen", r.Binary.Path)
	}
	console := ""
	if r.ConsoleURL != nil {
		console = r.ConsoleURL()
	}
	if console == "" {
		l.sayOnce("the browser has no window on your screen, and the console is off; to watch it, give --console an address")
		return
	}
	l.sayOnce("the browser has no window on your screen; watch it at %s/runs/%s (`sallyport console` prints a sign-in link)", console, r.ID)
}

func (l *launcher) sayOnce(format string, args ...any) { l.run.Notices.SayOnce(format, args...) }

// firstTimes lists those names that have not been printed yet.
func firstTimes(notices *notice.Printer, names []string) string {
	var fresh []string
	for _, name := range names {
		if notices.FirstTime(name) {
			fresh = append(fresh, plaintext.Line(name, 80))
		}
	}
	return strings.Join(fresh, " ")
}

// newID returns 128 random bits in the shape of Chromium's ids.
func newID() string {
	b := make([]byte, 16)
	_, _ = rand.Read(b) // It never fails.
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}
