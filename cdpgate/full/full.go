// Package full builds the CDP gate with all its features. The product and the tests start every gate here.
package full

import (
	"cmp"
	"context"
	"fmt"
	"net/http"

	"sallyport/cdpgate"
	"sallyport/cdpgate/actions"
	"sallyport/cdpgate/banner"
	"sallyport/cdpgate/capture"
	"sallyport/cdpgate/contexts"
	"sallyport/cdpgate/cookies"
	"sallyport/cdpgate/credentials"
	"sallyport/cdpgate/downloads"
	"sallyport/cdpgate/exfiltration"
	"sallyport/cdpgate/files"
	"sallyport/cdpgate/focus"
	"sallyport/cdpgate/forms"
	"sallyport/cdpgate/frame"
	"sallyport/cdpgate/frame/gather"
	"sallyport/cdpgate/listeners"
	"sallyport/cdpgate/notes"
	"sallyport/cdpgate/pagetext"
	"sallyport/cdpgate/pause"
	"sallyport/cdpgate/permissions"
	"sallyport/cdpgate/popups"
	"sallyport/cdpgate/presses"
	"sallyport/cdpgate/quirks"
	"sallyport/cdpgate/senders"
	"sallyport/cdpgate/sockets"
	"sallyport/cdpgate/takeover"
	"sallyport/cdpgate/typing"
	"sallyport/cdpgate/uploads"
	"sallyport/cdpgate/waiting"
	"sallyport/internal/answer/liveinput"
	"sallyport/internal/guard/pagewatch"
	"sallyport/internal/guard/standin"
	"sallyport/policy"
)

// Config is what a gate and its features need.
type Config struct {
	cdpgate.Config
	Pages        pagewatch.PageObserver
	Exfiltration pagewatch.ExfiltrationGuard
	Scanner      pagewatch.Scanner
	Takeover     liveinput.TakeoverJudge
	Budget       pagewatch.Budget

	Downloads, Uploads files.Folder
	// Unclaimed is where allowed downloads land when no client named a folder.
	Unclaimed string
	// Protected lists folders that no client may download to or upload from.
	Protected []string

	// The rest may be left out.

	// Permits says whether the agent itself could read or write at a path. No file is moved for it where it could not.
	Permits files.Permits
	// StandIns hides cookies. Without it, they are hidden under a key that ends with the browser.
	StandIns *standin.Key
	// Pause can hold back the commands of every client.
	Pause *pause.Pause
	// Pictures is given a JPEG of the page after each burst of actions.
	Pictures func(jpeg []byte)
	// NoRoom is asked before a client opens a tab, and may refuse that.
	NoRoom func() *policy.Decision
	// Posted returns the page with which a site last answered the POST of a form to an address, or the status 0.
	Posted func(address string, form []byte) (status int, header http.Header, body []byte)
	// FailureOf names the failure that a request for an address has just met at the network gate, or gives "".
	FailureOf func(address string) string
	// DownloadSource returns the origin in allow.downloads whose redirect has led to an address, or "".
	DownloadSource func(address string) string
	// KeptProfile is true if the browser may hold service workers and cached replies from an earlier run.
	KeptProfile bool
}

// Start takes over a browser's DevTools pipe. ctx bounds only the start.
func Start(ctx context.Context, browser frame.Conn, c Config) (*Gate, error) {
	g := assemble(cdpgate.New(gather.Events(browser), c.Config), c)
	if err := g.core.Start(ctx); err != nil {
		return nil, err
	}
	if err := g.core.Root.Call(ctx, "Browser.getVersion", nil, &g.version); err != nil {
		g.core.Close()
		return nil, fmt.Errorf("ask the browser's version: %w", err)
	}
	return g, nil
}

// assemble installs the features. Their hooks run in this order, and the comments say where that matters.
func assemble(g *cdpgate.Gate, c Config) *Gate {
	paused := cmp.Or(c.Pause, &pause.Pause{})
	if c.DownloadSource == nil {
		c.DownloadSource = func(string) string { return "" }
	}

	quirks.Install(g, c.FailureOf) // First, since it answers a client's own retries before anything waits for them or counts them.
	presses.Install(g)             // Next, since a repeated press is neither paused nor counted.
	commands := pause.Install(g, paused)
	sockets.Install(g)
	popupJudge := popups.Install(g, c.DownloadSource)
	secrets := credentials.Install(g)
	banner.Install(g)
	focus.Install(g)
	listeners.Install(g)

	tracker := senders.New(g)
	waiting.Install(g, paused, tracker) // A command that fails for a held write has no effect on those below.
	tracker.Install()
	text := pagetext.Install(g, c.Scanner)
	watch := exfiltration.Install(g, c.Exfiltration, text, tracker)
	counter := actions.Install(g, c.Budget, c.NoRoom)
	notes.Install(g, c.Pages, secrets)
	formReader := forms.Install(g, c.Pages, text)
	camera := capture.Install(g, paused, secrets, c.Pictures)

	uploads.Install(g, &files.Uploads{
		Allowed: c.Policy.Allow.Uploads, Protected: c.Protected, Permits: c.Permits, Host: c.Uploads.Host, Box: c.Uploads.Box,
	})
	typing.Install(g, c.Pages, counter, watch) // After uploads, since a drop with a refused file is not counted.
	browser := takeover.Install(g, takeover.Config{
		Judge: c.Takeover, Posted: c.Posted, KeptProfile: c.KeptProfile,
		Pause: paused, Commands: commands, Camera: camera, Secrets: secrets, Senders: tracker, Popups: popupJudge,
	})

	registry := contexts.Install(g)
	downloads.Install(g, downloads.Config{
		Files: files.Downloads{Host: c.Downloads.Host, Protected: c.Protected, Permits: c.Permits},
		Box:   c.Downloads.Box, Unclaimed: c.Unclaimed, Source: c.DownloadSource,
	}, registry)
	permissions.Install(g, registry)
	jars := cookies.Install(g, cmp.Or(c.StandIns, standin.NewKey(nil)), c.Exfiltration, registry)

	return &Gate{core: g, pause: paused, commands: commands, secrets: secrets, forms: formReader, camera: camera, takeover: browser, jars: jars}
}
