package full

import (
	"context"
	"time"

	"sallyport/cdpgate"
	"sallyport/cdpgate/browserinfo"
	"sallyport/cdpgate/capture"
	"sallyport/cdpgate/cookies"
	"sallyport/cdpgate/credentials"
	"sallyport/cdpgate/forms"
	"sallyport/cdpgate/frame"
	"sallyport/cdpgate/pause"
	"sallyport/cdpgate/takeover"
	"sallyport/internal/answer/liveinput"
)

// Gate guards one browser.
type Gate struct {
	core     *cdpgate.Gate
	version  browserinfo.Version
	pause    *pause.Pause
	commands *pause.Commands
	secrets  *credentials.Secrets
	forms    *forms.Reader
	camera   *capture.Camera
	takeover *takeover.Browser
	jars     *cookies.Jars
}

// Serve relays between one client and the browser until either goes, and closes conn.
func (g *Gate) Serve(ctx context.Context, conn frame.Conn, who cdpgate.Client) error {
	return g.core.Serve(ctx, conn, who)
}

// Version describes the browser.
func (g *Gate) Version() browserinfo.Version { return g.version }

// Targets lists what clients may attach to.
func (g *Gate) Targets(ctx context.Context) ([]browserinfo.Target, error) {
	targets, err := browserinfo.Targets(ctx, g.core)
	for i, t := range targets {
		targets[i].Title, targets[i].URL = g.secrets.Text(t.Title), g.secrets.Text(t.URL)
	}
	return targets, err
}

// Shutdown asks the browser to close, so that it saves its profile, and waits until it has.
func (g *Gate) Shutdown(ctx context.Context) error {
	g.camera.LastSnapshot()
	g.forms.ReadAll()
	g.core.Root.Send("Browser.close", nil, nil)
	select {
	case <-g.Done():
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Close drops the browser's pipe and every client.
func (g *Gate) Close() error {
	g.core.Close()
	g.camera.Flush()
	return nil
}

// Done is closed once the browser's pipe has ended.
func (g *Gate) Done() <-chan struct{} { return g.core.Done() }

// CookieDomains is cookies.Jars.Domains.
func (g *Gate) CookieDomains(ctx context.Context) (httpOnly, others []string, err error) {
	return g.jars.Domains(ctx)
}

// ClockRuns is true if a client's own timeouts go on during a pause.
func (g *Gate) ClockRuns() bool { return g.commands.ClockRuns() }

// OpenLiveView is capture.Camera.OpenLiveView.
func (g *Gate) OpenLiveView() *capture.LiveView { return g.camera.OpenLiveView() }

// Private is true while no picture of this browser may be kept.
func (g *Gate) Private() bool { return g.camera.Private() }

// InFrontSince says when the tab in front was last acted in or opened. It is zero if there is none.
func (g *Gate) InFrontSince() time.Time { return g.camera.InFrontSince() }

// FrontPage is the address of the tab that a person's input goes to, or "".
func (g *Gate) FrontPage() string {
	if t := g.camera.FrontTab(); t != nil {
		return t.URL()
	}
	return ""
}

// PersonInput is takeover.Browser.Input.
func (g *Gate) PersonInput(ctx context.Context, in liveinput.Input) error {
	return g.takeover.Input(ctx, in)
}

// AwaitHandBack returns once no person has the page, or ctx has ended.
func (g *Gate) AwaitHandBack(ctx context.Context) error { return g.pause.AwaitHandBack(ctx) }

// TakeOver is takeover.Begin for the gates that share a pause.
func TakeOver(p *pause.Pause, gates []*Gate) { takeover.Begin(p, browsers(gates)) }

// HandBack is takeover.HandBack for the gates that share a pause.
func HandBack(p *pause.Pause, gates []*Gate, typed func() []liveinput.Typed, last func() error) error {
	return takeover.HandBack(p, browsers(gates), typed, last)
}

func browsers(gates []*Gate) (all []*takeover.Browser) {
	for _, g := range gates {
		all = append(all, g.takeover)
	}
	return all
}
