package cdpgate

import (
	"cmp"
	"maps"
	"strings"

	"sallyport/cdpgate/internal/wire"
	"sallyport/policy"
)

const (
	maxDownloadBytes = 8 << 30
	maxDownloads     = 1000 // at once
)

// downloadWish is what a client asked for, for one browser context. The browser itself always
// follows the gate's setting, and the gate then does what the client wished.
type downloadWish struct {
	creator  *client  // of the context
	from     *session // nil if nobody has asked
	behavior string
	folder   string
	events   bool
}

type download struct {
	attempt Attempt
	name    string
	wish    downloadWish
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

// downloadBehavior is the gate's own setting for a browser context; "" is the default one.
func (g *Gate) downloadBehavior(context string) wire.Object {
	params := wire.Object{"behavior": "deny", "eventsEnabled": true}
	if len(g.config.Policy.Allow.Downloads) > 0 {
		params["behavior"], params["downloadPath"] = "allowAndName", g.config.Downloads.Box
	}
	if context != "" {
		params["browserContextId"] = context
	}
	return params
}

type downloadParams struct {
	Behavior string `json:"behavior"`
	Context  string `json:"browserContextId"`
	Folder   string `json:"downloadPath"`
	Events   bool   `json:"eventsEnabled"`
}

func setDownloadBehavior(cmd *command, p downloadParams) {
	g := cmd.client.gate
	g.mu.Lock()
	if t := cmd.session.target; t != nil && cmd.Method == "Page.setDownloadBehavior" {
		p.Context = t.info.Context
	}
	context := g.wishKey(p.Context)
	g.wishes[context] = downloadWish{g.wishes[context].creator, cmd.session, p.Behavior, p.Folder, p.Events}
	g.mu.Unlock()
	cmd.note("Answered with an empty success: allow.downloads decides each download.")
	cmd.succeed()
}

// wishKey is "" for the default context, whose id clients may or may not give. The caller holds g.mu.
func (g *Gate) wishKey(context string) string {
	if _, created := g.wishes[context]; created {
		return context
	}
	return ""
}

func (g *Gate) dropWishes(c *client) {
	g.mu.Lock()
	defer g.mu.Unlock()
	maps.DeleteFunc(g.wishes, func(_ string, w downloadWish) bool {
		return w.creator == c || w.creator == nil && w.from.client == c
	})
}

func (g *Gate) onDownloadBegins(p downloadBegins) {
	d := &download{name: p.Name}
	d.attempt = Attempt{Kind: policy.ReasonDownload, What: "download", URL: p.URL, Detail: map[string]any{"name": p.Name}}
	g.mu.Lock()
	d.wish = g.wishes[""]
	if t := g.targetOfFrame(p.Frame); t != nil {
		d.attempt.Page, d.wish = t.info.URL, g.wishes[g.wishKey(t.info.Context)]
	}
	crowded := len(g.downloads) >= maxDownloads
	g.downloads[p.ID] = d
	g.mu.Unlock()
	if strings.HasPrefix(p.URL, "data:") { // The page made it, so it counts as the page's.
		d.attempt.URL = d.attempt.Page
	}
	d.tell("Browser.downloadWillBegin", p)

	switch err := g.checkWish(d.wish); {
	case g.config.Arbiter.Admit(d.attempt).Verdict != policy.Allow || d.wish.behavior == "deny":
		g.cancelDownload(p.ID, d)
	case crowded:
		g.refuseDownload(p.ID, d, policy.ReasonLimit, "1,000 downloads are already under way", "Wait for them.")
	case err != "":
		g.refuseDownload(p.ID, d, policy.ReasonDownload, err, "Name another folder, from a client that runs as Sallyport's own user.")
	}
}

// checkWish says why a download cannot go where the client asked, or "".
func (g *Gate) checkWish(w downloadWish) string {
	if w.folder == "" {
		return ""
	}
	if !w.from.client.LocalFiles {
		return "this client may not write files as Sallyport's user"
	}
	if err := g.saved.Check(w.folder); err != nil {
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
	g.mu.Lock()
	contexts := maps.Clone(g.wishes)
	g.mu.Unlock()
	// The frame may be gone, and its context unknown; ids are unique, so each is told.
	g.link.Send("", "Browser.cancelDownload", wire.Object{"guid": id}, nil)
	for context := range contexts {
		if context != "" {
			g.link.Send("", "Browser.cancelDownload", wire.Object{"guid": id, "browserContextId": context}, nil)
		}
	}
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
		if d.wish.behavior == "allowAndName" {
			name = outcome.ID
		}
		path, err := g.saved.Deliver(outcome.ID, cmp.Or(d.wish.folder, g.config.Unclaimed), name)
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

func (d *download) tell(method string, params any) {
	if d.wish.events {
		d.wish.from.tell(method, params)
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
