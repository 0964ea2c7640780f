package supervisor

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"sallyport/audit"
	"sallyport/internal/box/browser"
	"sallyport/internal/box/tunnel"
	"sallyport/internal/run/agentside"
	"sallyport/internal/run/chromium"
	"sallyport/internal/run/shim"
	"sallyport/internal/service/endpoint"
	"sallyport/policy"
)

// launcher is the agentside.RunBackend of a run in this process: each launch is a browser of its own.
type launcher struct{ run *Run }

// Backend serves the run's agent, wherever that is.
func (r *Run) Backend() agentside.RunBackend { return &launcher{run: r} }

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

func (l *launcher) Unadmitted(d policy.Decision) { l.run.refused("cdp", "a CDP connection", d) }

func (l *launcher) OnDemand() (endpoint.Source, string) {
	source := l.run.onDemand(l.Failed)
	return source, source.id
}

func (l *launcher) Tunnels() tunnel.Config { return l.run.tunnels() }

func (l *launcher) Open(ctx context.Context, args, env []string, folder shim.Folder) (*agentside.Browser, error) {
	args, err := l.checkProxyFlags(args)
	if err != nil {
		return nil, err
	}
	kept, err := l.openProfile(ctx, folder)
	if err != nil {
		return nil, err
	}
	flags, dropped := browser.FilterFlags(args)
	if names := l.run.Notices.FirstTimes(dropped); names != "" {
		l.run.Notices.Say("dropped browser flags: %s", names)
	}
	_, headless := shim.Flag(args, "headless")
	_, noWindow := shim.Flag(args, "no-startup-window")
	b, err := l.run.startBrowserWith(ctx, chromium.Options{Flags: flags, Env: env, Headed: !headless, StartPage: !noWindow}, dropped, kept)
	if err != nil {
		return nil, err
	}
	if !headless {
		l.sayWhereToWatch(b)
	}
	source := &oneBrowser{id: endpoint.NewID(), get: func(context.Context) (*Instance, error) { return b, nil }}
	return &agentside.Browser{Source: source, ID: source.id, Wait: func() error {
		select {
		case <-ctx.Done():
			b.Stop()
		case <-b.ended:
		}
		return b.err
	}}, nil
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
