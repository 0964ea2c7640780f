// Package cdpgate sits on a browser's DevTools connection. It gives each client a root session
// of its own, watches every frame and worker from sessions that clients never see, and forwards
// only the commands that it has judged.
//
// A command goes: client.go (parse, order), brake.go (wait out a pause), wait.go (wait for held writes),
// names.go (nothing of the gate's is named), command.go (class and handler), the browser. A press goes on through input.go, stroke.go,
// aim.go and weigh.go; an activation by script through act.go.
// An event goes: events.go, then watch.go
// for the gate's own sessions or announce.go for a client's.
package cdpgate

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"sallyport/cdpgate/cookies"
	"sallyport/cdpgate/files"
	"sallyport/cdpgate/frame"
	"sallyport/cdpgate/internal/page"
	"sallyport/cdpgate/wire"
	"sallyport/internal/gate/pagestate"
	"sallyport/internal/guard/standin"
	"sallyport/policy"
)

// Attempt is something that the agent or a page tried. It never holds typed text.
type Attempt struct {
	Kind   policy.Reason // for Admit: popup, download, permission or websocket
	What   string        // the CDP method, or a word for what the page did
	URL    string        // where it led
	Page   string        // the page that it came from
	Source string        // if set, the address that an allow list judges in place of URL
	Detail map[string]any
}

// Arbiter decides and records for the gate. Its methods must return promptly.
type Arbiter interface {
	// Admit judges an attempt by the policy's allow lists.
	Admit(Attempt) policy.Decision
	// Refuse records a refusal that no policy could lift.
	Refuse(Attempt, policy.Decision)
	// Note records what was done, or quietly left undone.
	Note(a Attempt, message string)
	// Advise is Note for what the person should also be told, once.
	Advise(a Attempt, message string)
}

// Folder is one folder as the supervisor and as the boxed browser see it.
type Folder struct{ Host, Box string }

// Config is what a gate needs.
type Config struct {
	Policy  *policy.Policy
	Arbiter Arbiter
	// Commits decides presses. Without it the gate holds none, and writes meet only the network gate.
	Commits pagestate.Judge
	// These are needed with Commits.
	Pages        pagestate.PageObserver
	Exfiltration pagestate.ExfiltrationGuard
	Scanner      pagestate.Scanner
	Takeover     pagestate.TakeoverJudge

	Downloads, Uploads Folder
	// Budget, if set, counts the agent's actions and retries. It needs Commits.
	Budget pagestate.Budget
	// Unclaimed is where allowed downloads land when no client named a folder.
	Unclaimed string
	// Protected lists folders that no client may download to or upload from.
	Protected []string
	// Permits, if set, says whether the agent itself could read or write at a path. No file is moved for it where it could not.
	Permits func(path string, write bool) bool
	// StandIns hides cookies. Without it, they are hidden under a key that ends with the browser.
	StandIns *standin.Key
	// AgentProxy is the address in the agent's proxy variables, which a client may pass on as its own.
	AgentProxy string
	// Pause, if set, can hold back the commands of every client.
	Pause *Pause
	// Pictures, if set, is given a JPEG of the page after each burst of actions.
	Pictures func(jpeg []byte)
	// NoRoom, if set, is asked before a client opens a tab, and may refuse that.
	NoRoom func() *policy.Decision
	// LastWords, if set, is asked when the browser has gone. Unless it gives "", each unanswered command fails with that.
	LastWords func() string
	// Posted, if set, returns the page with which a site last answered the POST of a form to an address, or the status 0.
	Posted func(address string, form []byte) (status int, header http.Header, body []byte)
	// FailureOf, if set, names the failure that a request for an address has just met at the network gate, or gives "".
	FailureOf func(address string) string
	// DownloadSource, if set, returns the origin in allow.downloads whose redirect has led to an address, or "".
	DownloadSource func(address string) string
	// KeptProfile is true if the browser may hold service workers and cached replies from an earlier run.
	KeptProfile bool
}

// Version describes the browser.
type Version struct {
	Product         string `json:"product"`
	ProtocolVersion string `json:"protocolVersion"`
	Revision        string `json:"revision"`
	UserAgent       string `json:"userAgent"`
	JSVersion       string `json:"jsVersion"`
}

// Target is a page, frame or worker that clients may see.
type Target struct{ ID, Type, Title, URL string }

// Gate guards one browser.
type Gate struct {
	config    Config
	link      *wire.Link
	version   Version
	names     page.Names
	scripts   struct{ sockets, timers, watcher string }
	senders   *pagestate.Senders
	addresses addresses
	uploads   *files.Uploads
	saved     files.Downloads
	text      reader

	veil   *cookies.Veil
	filled atomic.Pointer[filled]

	downloader downloader

	screen    atomic.Pointer[Screen]
	snapshots snapshots

	permissions permissions

	sending  sync.Mutex  // held while a client's command is written, so that a take-over comes before it or after it
	scripted atomic.Bool // a client that is not our own has sent a command

	judging sync.Mutex // held while a popup is decided, so that nobody reads half a verdict

	// mu also guards the changing fields of every target and session.
	// It is never held while writing to the browser or to a client.
	mu        sync.Mutex
	sessions  map[string]*session
	targets   map[string]*target
	ended     endedTargets
	opening   map[chan struct{}]bool // Target.createTarget calls not yet answered
	contexts  map[string]*client     // browser contexts, each with the client that it ends with, if any
	wishes    []wish
	downloads map[string]*download
	causes    causes
	links     linkSet
	supplied  suppliedFrames
	fronted   map[*target]time.Time // when each page was last acted in or opened
	caught    int                   // activations being decided
	withdrawn bool                  // what the clients left standing is out of force, for a take-over
}

// Start takes over a browser's DevTools pipe. ctx bounds only the start.
func Start(ctx context.Context, browser frame.Conn, c Config) (*Gate, error) {
	g := &Gate{
		config: c, link: wire.NewLink(browser), veil: cookies.New(cmp.Or(c.StandIns, standin.NewKey(nil))),
		names: page.Names{World: randomName(), Binding: randomName(), Event: randomName(), API: randomName(), Script: randomName()},
		uploads: &files.Uploads{
			Allowed: c.Policy.Allow.Uploads, Protected: c.Protected, Permits: c.Permits, Host: c.Uploads.Host, Box: c.Uploads.Box,
		},
		saved:    files.Downloads{Host: c.Downloads.Host, Protected: c.Protected, Permits: c.Permits},
		sessions: map[string]*session{}, targets: map[string]*target{}, opening: map[chan struct{}]bool{},
		contexts: map[string]*client{}, downloads: map[string]*download{}, supplied: suppliedFrames{}, links: linkSet{},
		fronted: map[*target]time.Time{}, snapshots: snapshots{turn: make(chan struct{}, 1)},
	}
	g.scripts.timers, g.senders = g.names.Timers(), &pagestate.Senders{}
	g.scripts.sockets = g.names.Sockets(c.Policy.Allow.WebSockets)
	g.scripts.watcher = g.names.Watcher(page.Settings{
		Popups: c.Policy.Allow.Popups, Downloads: c.Policy.Allow.Downloads, Rules: pressRules(c.Policy), Commits: c.Commits != nil,
		DryRun: c.Commits != nil && (c.Policy.ReadOnly || c.Policy.Commits.Mode == policy.ModeRefuse),
	})
	if g.text.gate, g.text.due = g, map[spot]*time.Timer{}; c.Commits != nil {
		g.senders = c.Commits.Senders()
		c.Scanner.Reading(&g.text)
	}
	g.link.LastWords = c.LastWords
	go func() {
		g.link.Run(g.onEvent)
		g.noteDiscarded("")
		g.mu.Lock()
		defer g.mu.Unlock()
		for _, t := range g.targets {
			g.endTarget(t)
		}
	}()

	for _, step := range []wire.Pending{
		g.link.Begin("", "Browser.setDownloadBehavior", g.downloadBehavior("")),
		g.link.Begin("", "Target.setDiscoverTargets", wire.Object{"discover": true}),
		g.link.Begin("", "Target.setAutoAttach", autoAttach(nil)),
	} {
		if err := step.Wait(ctx, nil); err != nil {
			g.link.Close()
			return nil, fmt.Errorf("take charge of the browser: %w", err)
		}
	}
	if err := g.link.Call(ctx, "", "Browser.getVersion", nil, &g.version); err != nil {
		g.link.Close()
		return nil, fmt.Errorf("ask the browser's version: %w", err)
	}
	return g, nil
}

func randomName() string { return "_" + strings.ToLower(rand.Text()) }

// Version describes the browser.
func (g *Gate) Version() Version { return g.version }

// Targets lists what clients may attach to.
func (g *Gate) Targets(ctx context.Context) ([]Target, error) {
	var all struct {
		Infos []targetInfo `json:"targetInfos"`
	}
	if err := g.link.Call(ctx, "", "Target.getTargets", nil, &all); err != nil {
		return nil, err
	}
	var visible []Target
	for _, info := range all.Infos {
		if !g.hides(info) {
			visible = append(visible, Target{info.ID, info.Type, g.scrubbed(info.Title), g.scrubbed(info.URL)})
		}
	}
	return visible, nil
}

// Shutdown asks the browser to close, so that it saves its profile, and waits until it has.
func (g *Gate) Shutdown(ctx context.Context) error {
	g.snapshot(lastSnapshotTimeout)
	g.readForms()
	g.link.Send("", "Browser.close", nil, nil)
	select {
	case <-g.Done():
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Close drops the browser's pipe and every client.
func (g *Gate) Close() error {
	g.link.Close()
	g.snapshot(glanceTimeout) // It waits for a picture that is being stored.
	return nil
}

// Done is closed once the browser's pipe has ended.
func (g *Gate) Done() <-chan struct{} { return g.link.Done() }
