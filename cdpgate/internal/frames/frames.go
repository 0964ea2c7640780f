// Package frames finds a tab's documents for the gate's features, and decodes what their scripts report.
package frames

import (
	"slices"

	"sallyport/cdpgate"
	"sallyport/cdpgate/wire"
	"sallyport/policy"
)

// Sessions returns the gate's sessions on a tab's page, frames and workers.
func Sessions(g *cdpgate.Gate, t *cdpgate.Tab) []*cdpgate.Session {
	return slices.DeleteFunc(g.Sessions(), func(s *cdpgate.Session) bool { return s.Top() != t.Page() })
}

// Watched returns the gate's session on each target.
func Watched(g *cdpgate.Gate) []*cdpgate.Session {
	return slices.DeleteFunc(g.Sessions(), func(s *cdpgate.Session) bool { return s.Peer() != nil })
}

// Of returns the gate's world in each of a tab's frames.
func Of(g *cdpgate.Gate, t *cdpgate.Tab) (all []cdpgate.ElementRef) {
	for _, s := range Sessions(g, t) {
		for _, w := range s.Worlds() {
			if w.Own {
				all = append(all, cdpgate.ElementRef{Session: s, Frame: w.Frame, World: w.Unique})
			}
		}
	}
	return all
}

// PageWorld finds the page's own world in a frame, and its number.
func PageWorld(s *cdpgate.Session, frame string) (at cdpgate.ElementRef, id int64, found bool) {
	id, w, found := s.FindWorld(func(w cdpgate.World) bool { return w.Frame == frame && !w.Isolated })
	return cdpgate.ElementRef{Session: s, Frame: frame, World: w.Unique}, id, found
}

// ShowsDialog is true for a tab whose pages answer nothing until its dialog closes. t may be nil.
func ShowsDialog(t *cdpgate.Tab) bool {
	kind, _ := t.Dialog()
	return kind != ""
}

// OnReport takes the reports of one kind that come from the gate's own world.
func OnReport[P any](g *cdpgate.Gate, kind string, take func(from cdpgate.ElementRef, report P)) {
	g.Hooks.OnReport(kind, func(r cdpgate.Report) {
		var report P
		if r.Own && wire.Decode(r.Payload, &report) == nil {
			take(r.From, report)
		}
	})
}

// AdmitReported has the arbiter record each address that a script has kept a page from, for a reason.
// That allows nothing, so a report from any world will do.
func AdmitReported(g *cdpgate.Gate, reason policy.Reason) {
	g.Hooks.OnReport(string(reason), func(r cdpgate.Report) {
		var report struct {
			URL  string `json:"url"`
			Page string `json:"page"`
		}
		if wire.Decode(r.Payload, &report) == nil {
			g.Arbiter.Admit(cdpgate.Attempt{Kind: reason, What: string(reason), URL: report.URL, Page: report.Page})
		}
	})
}

// PausedRequest is the event Fetch.requestPaused.
type PausedRequest struct {
	ID      string `json:"requestId"`
	Request struct {
		URL    string `json:"url"`
		Method string `json:"method"`
		Body   []struct {
			Bytes []byte `json:"bytes"`
		} `json:"postDataEntries"`
	} `json:"request"`
	Frame   string `json:"frameId"`
	Status  int    `json:"responseStatusCode"`
	Headers []struct {
		Name  string `json:"name"`
		Value string `json:"value"`
	} `json:"responseHeaders"`
}

// PauseDocuments is the parameters of Fetch.enable for a target's navigations.
var PauseDocuments = wire.Object{"patterns": []wire.Object{{"resourceType": "Document"}}}

// StartedNavigation is the event Page.frameStartedNavigating.
type StartedNavigation struct {
	Frame  string `json:"frameId"`
	URL    string `json:"url"`
	Loader string `json:"loaderId"`
	Type   string `json:"navigationType"`
}

// IsClosed is true for a channel that has been closed.
func IsClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
