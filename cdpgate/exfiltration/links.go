package exfiltration

import (
	"context"
	"crypto/sha256"
	"strings"

	"sallyport/cdpgate"
	"sallyport/cdpgate/internal/frames"
	"sallyport/cdpgate/wire"
	"sallyport/internal/gate/pagestate"
)

const maxLinks = 100_000 // keys of one browser

// linkSet holds the links that sites have shown in a browser, by digest.
type linkSet map[[16]byte]bool

func linkKey(address string) [16]byte {
	// A fragment is not sent, but the page's script can read it.
	_, fragment, _ := strings.Cut(address, "#")
	digest := sha256.Sum256([]byte(pagestate.RequestKey(address) + "#" + fragment))
	return [16]byte(digest[:16])
}

func (w *Watch) addLinks(links ...string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, link := range links {
		if len(w.links) >= maxLinks {
			clear(w.links)
		}
		bare, _, _ := strings.Cut(link, "#")
		w.links[linkKey(link)], w.links[linkKey(bare)] = true, true
	}
}

// readLinks asks each frame for its links, ahead of whatever is sent to it next. Each channel closes on an answer.
func (w *Watch) readLinks(t *cdpgate.Tab) (answers []chan struct{}) {
	if w.editsOf(t).edited || t.Supplied() {
		return nil
	}
	for _, at := range frames.Of(w.gate, t) {
		if supplied, _ := w.gate.Supplied(at.Frame); supplied {
			continue
		}
		answered := make(chan struct{})
		answers = append(answers, answered)
		at.Run(w.gate.Names.Call("links"), func(m wire.Message) {
			defer close(answered)
			var reply struct {
				Result struct {
					Links []string `json:"value"`
				} `json:"result"`
			}
			_ = m.Result(&reply) // A link that is not known only costs a question.
			w.addLinks(reply.Result.Links...)
		})
	}
	return answers
}

// linked reports whether a page that the agent read had a link to exactly this address.
func (w *Watch) linked(ctx context.Context, address string) bool {
	w.awaitLinks(ctx, w.gate.Tabs()...)
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.links[linkKey(address)]
}

// onPress runs ahead of the agent's press on a link, so that its navigation is known for the site's own.
func (w *Watch) onPress(p cdpgate.Press) {
	peer := p.Command.Peer()
	if p.Control.Element != 0 || p.Control.Role != "link" || peer.IsPerson() {
		return
	}
	w.guard.AgentNavigated()
	if w.relays.Load() {
		w.awaitLinks(peer.Context(), p.Tab)
	}
}

func (w *Watch) awaitLinks(ctx context.Context, tabs ...*cdpgate.Tab) {
	ctx, cancel := context.WithTimeout(ctx, cdpgate.BestEffortTimeout)
	defer cancel()
	var answers []chan struct{}
	for _, t := range tabs {
		answers = append(answers, w.readLinks(t)...)
	}
	for _, answered := range answers {
		select {
		case <-answered:
		case <-ctx.Done():
		}
	}
}
