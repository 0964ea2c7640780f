package supervisor

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"sync"

	"sallyport/audit"
	"sallyport/cdpgate"
	"sallyport/internal/browser"
	"sallyport/internal/endpoint"
	"sallyport/internal/plaintext"
	"sallyport/internal/shim"
	"sallyport/policy"
)

const maxRemarks = 500 // distinct things that are said once in a run

// launcher answers the agent's shims: each launch is a browser of its own.
type launcher struct {
	run *run

	mu   sync.Mutex
	said map[string]bool
}

func (l *launcher) Version(context.Context) (string, error) { return l.run.version, nil }

func (l *launcher) Failed(err error) {
	l.run.note(audit.Event{Type: "browser_error", Message: err.Error()})
	l.run.notices.Say("%v", err)
}

func (l *launcher) Launch(ctx context.Context, launch shim.Launch) error {
	kept, dropped := browser.FilterFlags(launch.Args)
	l.remark(launch.Args, dropped)
	_, noWindow := shim.Flag(launch.Args, "no-startup-window")
	options := browser.Options{Flags: kept, StartPage: !noWindow}
	if l.run.policy.Browser.KeepProfile && launch.Profile != "" {
		profile, err := placeProfile(launch.Profile, l.run.StateDir)
		if err != nil {
			return err
		}
		if err := l.run.checkProfile(profile); err != nil {
			return err
		}
		options.Profile = profile
	}
	b, err := l.run.startBrowser(ctx, options, dropped)
	if err != nil {
		return err
	}
	source := &oneBrowser{id: newID(), get: func(context.Context) (*instance, error) { return b, nil }}
	if launch.Listener != nil {
		front := &endpoint.Endpoint{Admission: l.run.admission(""), Default: source, Patient: l.run.clock.PatientOnSocket}
		defer front.Listen(launch.Listener)()
	}
	if launch.Pipe != nil {
		go func() {
			_ = b.Serve(ctx, launch.Pipe, cdpgate.Client{LocalFiles: true, Patient: l.run.clock.PatientOnPipe(launch.PipeEnd)})
			b.stop() // As Chromium does when its pipe closes.
		}()
	}
	launch.Ready("/devtools/browser/" + source.id)
	select {
	case <-ctx.Done():
		b.stop()
	case <-b.ended:
	}
	return b.err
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

func (l *launcher) firstTime(subject string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.said[subject] || len(l.said) == maxRemarks {
		return false
	}
	l.said[subject] = true
	return true
}

func (r *run) admission(token string) endpoint.Admission {
	return endpoint.Admission{
		Token:   token,
		Peers:   r.agentPeers.Load(),
		Fix:     "Connect as the user who started the run, or use SALLYPORT_CDP_URL.",
		Refused: func(d policy.Decision) { r.refused("cdp", "a CDP connection", d) },
	}
}

// newID returns 128 random bits in the shape of Chromium's ids.
func newID() string {
	b := make([]byte, 16)
	_, _ = rand.Read(b) // It never fails.
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}
