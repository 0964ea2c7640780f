package cdpgate

import (
	"io"
	"strings"

	"sallyport/cdpgate/files"
	"sallyport/cdpgate/wire"
	"sallyport/policy"
)

const (
	maxDownloadBytes = 8 << 30
	maxDownloads     = 1000 // at once
)

type download struct {
	attempt Attempt
	name    string
	context string
	wishes  []wish
	wish    wish       // the newest, which decides where the file goes
	pages   []*session // clients' page sessions that await its end
	refused bool
	ending  bool // like refused, used only on the link's goroutine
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

// downloader is where the latest download began. The page says so just before the browser does, and
// knows a frame that has no document yet. Only the link's goroutine uses it.
type downloader struct {
	id     string
	target *target
}

func (g *Gate) onDownloadBegins(p downloadBegins) {
	d := &download{name: p.Name}
	d.attempt = Attempt{Kind: policy.ReasonDownload, What: "download", URL: p.URL, Detail: map[string]any{"name": p.Name}}
	var hidden *target
	var maker string
	g.mu.Lock()
	t := g.targetOfFrame(p.Frame)
	if g.downloader.id == p.ID {
		t = g.downloader.target
	}
	if t != nil {
		d.context, _ = g.contextKey(t.info.Context)
		maker = g.makerOf(t, p.Frame)
		if opener := g.targets[t.info.Opener]; opener != nil && t.popup {
			if g.hidesLocked(t.info) {
				p.Frame, hidden = opener.id, t // Clients do not know the tab that was opened for it.
				t.popup, t.failed = false, true
			}
			t = opener
		}
		d.attempt.Page = t.info.URL
	}
	if d.wishes = g.wishesFor(d.context); len(d.wishes) > 0 {
		d.wish = d.wishes[len(d.wishes)-1]
	}
	crowded := len(g.downloads) >= maxDownloads
	g.downloads[p.ID] = d
	g.mu.Unlock()
	if !isWeb(strings.TrimPrefix(p.URL, "blob:")) {
		d.attempt.URL = maker
	} else if d.attempt.Source = g.downloadSource(p.URL); d.attempt.Source != "" {
		d.attempt.Detail["redirected_from"] = d.attempt.Source
	}
	d.tell("Browser.downloadWillBegin", p)
	if hidden != nil {
		g.closeTarget(hidden)
	}

	switch err := g.checkWish(d.wish); {
	case g.config.Arbiter.Admit(d.attempt).Verdict != policy.Allow || d.wish.Behavior == "deny":
		g.cancelDownload(p.ID, d)
	case crowded:
		g.refuseDownload(p.ID, d, policy.ReasonLimit, "1,000 downloads are already under way", "Wait for them.")
	case err != "":
		g.refuseDownload(p.ID, d, policy.ReasonDownload, err, "Name another folder, from a client that runs as Sallyport's own user.")
	}
}

func (g *Gate) downloadSource(address string) string {
	if g.config.DownloadSource == nil {
		return ""
	}
	return g.config.DownloadSource(address)
}

// makerOf is the site behind a frame, for a file that has no host of its own. It is about:blank
// if the agent has made the whole page, and "" if nobody can tell. The caller holds g.mu.
func (g *Gate) makerOf(t *target, frame string) string {
	for seen := map[*target]bool{}; t != nil && t.own != nil && !seen[t]; { // Two tabs can be each other's opener.
		seen[t] = true
		for _, w := range t.own.worlds {
			if w.frame == frame && !w.isolated && isWeb(w.origin) {
				return w.origin
			}
		}
		switch url := t.info.URL; {
		case isWeb(strings.TrimPrefix(url, "blob:")):
			return url
		case t.own.parent != nil:
			t = t.own.parent.target
		case t.info.Opener == "" && !t.popup && (isBlank(url) || startsWith(url, "data:")):
			return "about:blank"
		default:
			t = g.targets[t.info.Opener]
		}
	}
	return ""
}

// checkWish says why a download cannot go where the client asked, or "".
func (g *Gate) checkWish(w wish) string {
	if w.Folder == "" || w.from.client.Save != nil {
		return ""
	}
	if !w.from.client.LocalFiles {
		return "this client may not write files as Sallyport's user"
	}
	if err := g.saved.Check(w.Folder); err != nil {
		return err.Error()
	}
	return ""
}

func (g *Gate) refuseDownload(id string, d *download, reason policy.Reason, why, fix string) {
	g.config.Arbiter.Refuse(d.attempt, refusal(reason, "A download was dropped: "+why+".", fix))
	g.cancelDownload(id, d)
}

func (g *Gate) cancelDownload(id string, d *download) {
	d.refused = true
	params := wire.Object{"guid": id}
	if d.context != "" {
		params["browserContextId"] = d.context
	}
	g.link.Send("", "Browser.cancelDownload", params, nil) // If this misses, the file is still discarded.
}

func (g *Gate) onDownloadProgress(p downloadProgress) {
	g.mu.Lock()
	d := g.downloads[p.ID]
	g.mu.Unlock()
	if d == nil || d.ending {
		return
	}
	if p.Received > maxDownloadBytes && !d.refused {
		g.refuseDownload(p.ID, d, policy.ReasonLimit, "it is larger than 8 GiB", "Fetch it another way.")
	}
	if p.State == "inProgress" {
		d.tell("Browser.downloadProgress", p)
		return
	}
	d.ending = true
	outcome := downloadProgress{ID: p.ID, Total: p.Total, Received: p.Received, State: "canceled"}
	go g.endDownload(d, outcome, p.State == "completed" && !d.refused)
}

// endDownload tells the client that a download is complete only once the file is where it expects it.
func (g *Gate) endDownload(d *download, outcome downloadProgress, complete bool) {
	if complete {
		name := d.name
		if d.wish.Behavior == "allowAndName" {
			name = outcome.ID
		}
		path, err := g.saved.Deliver(outcome.ID, func(content io.Reader, size int64) (string, error) {
			return g.save(d.wish, name, content, size)
		})
		if err == nil {
			outcome.State, outcome.Path = "completed", path
			g.config.Arbiter.Note(d.attempt, "Saved as "+path)
		} else {
			g.config.Arbiter.Refuse(d.attempt, refusal(policy.ReasonDownload,
				"A download could not be saved: "+err.Error()+".", "Name a folder that can be written."))
		}
	}
	g.saved.Discard(outcome.ID)
	d.tell("Browser.downloadProgress", outcome)
	g.mu.Lock()
	delete(g.downloads, outcome.ID)
	listeners := d.pages
	g.mu.Unlock()
	for _, s := range listeners {
		s.tell("Page.downloadProgress", outcome)
	}
}

func (g *Gate) save(w wish, name string, content io.Reader, size int64) (string, error) {
	switch {
	case w.Folder == "": // Our own choice, which may be a protected folder.
		return files.Downloads{}.Save(g.config.Unclaimed, name, content, size)
	case w.from.client.Save != nil:
		return w.from.client.Save(Download{Folder: w.Folder, Name: name, Size: size}, content)
	}
	return g.saved.Save(w.Folder, name, content, size)
}

func (d *download) tell(method string, params any) {
	for _, w := range d.wishes {
		if w.Events {
			w.from.tell(method, params)
		}
	}
}

// deferDownloadEnd holds back the older, per-page event for a download's end until endDownload.
func (g *Gate) deferDownloadEnd(s *session, p downloadProgress) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	d := g.downloads[p.ID]
	if d == nil || p.State == "inProgress" {
		return false
	}
	d.pages = append(d.pages, s)
	return true
}
