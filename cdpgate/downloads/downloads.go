// Package downloads cancels the downloads that allow.downloads does not cover, and carries the others out of the browser's box.
package downloads

import (
	"io"
	"slices"
	"strings"
	"sync"

	"sallyport/cdpgate"
	"sallyport/cdpgate/contexts"
	"sallyport/cdpgate/files"
	"sallyport/cdpgate/popups"
	"sallyport/cdpgate/wire"
	"sallyport/policy"
)

const (
	maxDownloadBytes = 8 << 30 //limit:download
	maxDownloads     = 1000    // at once //limit:downloads
)

// Config says where downloads go.
type Config struct {
	Files files.Downloads
	// Box is Files.Host as the browser sees it.
	Box string
	// Unclaimed is where allowed downloads land when no client named a folder.
	Unclaimed string
	// Source returns the origin in allow.downloads whose redirect has led to an address, or "".
	Source func(address string) string
}

type manager struct {
	Config
	gate     *cdpgate.Gate
	contexts *contexts.Registry

	// The latest download, and where it began. The page says so just before the browser does, and
	// knows a frame that has no document yet. Only the link's goroutine uses these.
	latestID   string
	latestFrom *cdpgate.Session

	mu        sync.Mutex
	settings  []setting // the newest last
	downloads map[string]*download
}

type download struct {
	attempt  cdpgate.Attempt
	name     string
	context  string
	settings []setting
	setting  setting            // the newest, which decides where the file goes
	pages    []*cdpgate.Session // clients' page sessions that await its end
	refused  bool
	ending   bool // like refused, used only on the link's goroutine
}

type downloadBegins struct {
	Frame string `json:"frameId"`
	ID    string `json:"guid"`
	URL   string `json:"url"`
	Name  string `json:"suggestedFilename"`
}

type downloadProgress struct {
	ID       string  `json:"guid"`
	Total    float64 `json:"totalBytes"`
	Received float64 `json:"receivedBytes"`
	State    string  `json:"state"`
	Path     string  `json:"filePath,omitzero"`
}

// Install takes charge of the browser's downloads.
func Install(g *cdpgate.Gate, c Config, registry *contexts.Registry) {
	m := &manager{Config: c, gate: g, contexts: registry, downloads: map[string]*download{}}
	g.Hooks.FirstSteps = append(g.Hooks.FirstSteps, m.ownSetting(""))
	g.Hooks.Handle("Browser.setDownloadBehavior Page.setDownloadBehavior", m.onSetting)
	g.Hooks.Handle("Target.createBrowserContext", m.onNewContext)
	g.Hooks.Event.Add(m.onEvent)
	g.Hooks.Announce.Add(m.deferEnd)
	registry.OnForget = m.dropSettings
}

func (m *manager) onEvent(e cdpgate.Event) {
	switch e.Method {
	case "Page.downloadWillBegin":
		cdpgate.On(e, func(p downloadBegins) { m.latestID, m.latestFrom = p.ID, e.Session })
	case "Browser.downloadWillBegin":
		cdpgate.On(e, m.onBegin)
	case "Browser.downloadProgress":
		cdpgate.On(e, m.onProgress)
	}
}

func (m *manager) onBegin(p downloadBegins) {
	g, d := m.gate, &download{name: p.Name}
	d.attempt = cdpgate.Attempt{Kind: policy.ReasonDownload, What: "download", URL: p.URL, Detail: map[string]any{"name": p.Name}}
	from := m.latestFrom
	if m.latestID != p.ID {
		from = g.Showing(p.Frame)
	}
	info := from.Info()
	d.context, _ = m.contexts.Key(info.Context)
	d.attempt.Page = info.URL
	if !cdpgate.IsWeb(strings.TrimPrefix(p.URL, "blob:")) {
		d.attempt.URL = m.makerOf(from, p.Frame)
	} else if d.attempt.Source = m.Source(p.URL); d.attempt.Source != "" {
		d.attempt.Detail["redirected_from"] = d.attempt.Source
	}
	hidden := false
	if opener := g.Watching(info.Opener).Info(); opener.ID != "" && popups.Undecided(from) {
		if d.attempt.Page, hidden = opener.URL, g.Hides(info); hidden {
			p.Frame = opener.ID // Clients do not know the tab that was opened for it.
			popups.Drop(from)
		}
	}
	m.mu.Lock()
	if d.settings = slices.DeleteFunc(slices.Clone(m.settings), func(s setting) bool { return s.Context != d.context }); len(d.settings) > 0 {
		d.setting = d.settings[len(d.settings)-1]
	}
	crowded := len(m.downloads) >= maxDownloads
	m.downloads[p.ID] = d
	m.mu.Unlock()
	d.tell("Browser.downloadWillBegin", p)
	if hidden {
		from.CloseTarget()
	}

	switch problem := m.checkFolder(d.setting); {
	case g.Arbiter.Admit(d.attempt).Verdict != policy.Allow || d.setting.Behavior == "deny":
		m.cancel(p.ID, d)
	case crowded:
		m.refuse(p.ID, d, policy.ReasonLimit, "1,000 downloads are already under way", "Wait for them.")
	case problem != "":
		m.refuse(p.ID, d, policy.ReasonDownload, problem, "Name another folder, from a client that runs as Sallyport's own user.")
	}
}

// makerOf is the site behind a frame, for a file that has no host of its own. It is about:blank
// if the agent has made the whole page, and "" if nobody can tell.
func (m *manager) makerOf(s *cdpgate.Session, frame string) string {
	for seen := map[*cdpgate.Session]bool{}; s != nil && !seen[s]; { // Two tabs can be each other's opener.
		seen[s] = true
		if _, w, found := s.FindWorld(func(w cdpgate.World) bool { return w.Frame == frame && !w.Isolated && cdpgate.IsWeb(w.Origin) }); found {
			return w.Origin
		}
		switch info := s.Info(); {
		case cdpgate.IsWeb(strings.TrimPrefix(info.URL, "blob:")):
			return info.URL
		case s.Parent() != nil:
			s = s.Parent()
		case info.Opener == "" && !popups.Undecided(s) && (cdpgate.IsBlank(info.URL) || strings.HasPrefix(strings.ToLower(info.URL), "data:")):
			return "about:blank"
		default:
			s = m.gate.Watching(info.Opener)
		}
	}
	return ""
}

func (m *manager) refuse(id string, d *download, reason policy.Reason, why, fix string) {
	m.gate.Arbiter.Refuse(d.attempt, cdpgate.Refusal(reason, "A download was dropped: "+why+".", fix))
	m.cancel(id, d)
}

func (m *manager) cancel(id string, d *download) {
	d.refused = true
	params := wire.Object{"guid": id}
	if d.context != "" {
		params["browserContextId"] = d.context
	}
	m.gate.Root.Send("Browser.cancelDownload", params, nil) // If this misses, the file is still discarded.
}

func (m *manager) onProgress(p downloadProgress) {
	m.mu.Lock()
	d := m.downloads[p.ID]
	m.mu.Unlock()
	if d == nil || d.ending {
		return
	}
	if p.Received > maxDownloadBytes && !d.refused {
		m.refuse(p.ID, d, policy.ReasonLimit, "it is larger than 8 GiB", "Fetch it another way.")
	}
	if p.State == "inProgress" {
		d.tell("Browser.downloadProgress", p)
		return
	}
	d.ending = true
	outcome := downloadProgress{ID: p.ID, Total: p.Total, Received: p.Received, State: "canceled"}
	go m.end(d, outcome, p.State == "completed" && !d.refused)
}

// end tells the client that a download is complete only once the file is where it expects it.
func (m *manager) end(d *download, outcome downloadProgress, complete bool) {
	if complete {
		name := d.name
		if d.setting.Behavior == "allowAndName" {
			name = outcome.ID
		}
		path, err := m.Files.Deliver(outcome.ID, func(content io.Reader, size int64) (string, error) {
			return m.save(d.setting, name, content, size)
		})
		if err == nil {
			outcome.State, outcome.Path = "completed", path
			m.gate.Arbiter.Note(d.attempt, "Saved as "+path)
		} else {
			m.gate.Arbiter.Refuse(d.attempt, cdpgate.Refusal(policy.ReasonDownload,
				"A download could not be saved: "+err.Error()+".", "Name a folder that can be written."))
		}
	}
	m.Files.Discard(outcome.ID)
	d.tell("Browser.downloadProgress", outcome)
	m.mu.Lock()
	delete(m.downloads, outcome.ID)
	listeners := d.pages
	m.mu.Unlock()
	for _, s := range listeners {
		s.Tell("Page.downloadProgress", outcome)
	}
}

func (m *manager) save(s setting, name string, content io.Reader, size int64) (string, error) {
	switch {
	case s.Folder == "": // Our own choice, which may be a protected folder.
		return files.Downloads{}.Save(m.Unclaimed, name, content, size)
	case s.from.Peer().Save != nil:
		return s.from.Peer().Save(cdpgate.Download{Folder: s.Folder, Name: name, Size: size}, content)
	}
	return m.Files.Save(s.Folder, name, content, size)
}

func (d *download) tell(method string, params any) {
	for _, s := range d.settings {
		if s.Events {
			s.from.Tell(method, params)
		}
	}
}

// deferEnd holds back the older, per-page event for a download's end until the file is in its place.
func (m *manager) deferEnd(e *cdpgate.Event, next func()) {
	deferred := false
	if e.Method == "Page.downloadProgress" {
		cdpgate.On(*e, func(p downloadProgress) {
			m.mu.Lock()
			defer m.mu.Unlock()
			if d := m.downloads[p.ID]; d != nil && p.State != "inProgress" {
				d.pages, deferred = append(d.pages, e.Session), true
			}
		})
	}
	if !deferred {
		next()
	}
}
