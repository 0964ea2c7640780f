package control

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"
	"sync"
)

// Link signs one person in to one process's console, once.
type Link struct {
	URL     string   `json:"url"`
	Viewer  bool     `json:"viewer"`
	Runs    []Status `json:"runs"` // the process's live ones, to tell links apart
	Process string   `json:"-"`
}

type linkRequest struct {
	Viewer bool `json:"viewer"`
}

type consoleOffer struct {
	newLink func(p Person, viewer bool) (string, error)
	viewers []uint32
}

// OfferConsole lets `sallyport console` ask mint for links. Members of the viewers' groups
// get viewers' links, and can do nothing else on the socket.
func (s *Server) OfferConsole(newLink func(p Person, viewer bool) (url string, err error), viewers ...string) error {
	groups, err := parseGroups(viewers)
	if err != nil {
		return err
	}
	s.console.Store(&consoleOffer{newLink, groups})
	if len(groups) == 0 {
		return nil
	}
	if err := openTo(slices.Compact(slices.Sorted(slices.Values(slices.Concat(groups, s.approvers)))), s.path); err != nil {
		return fmt.Errorf("cannot open the state folder to --viewer-group: %w; keep it on a file system with ACLs", err)
	}
	return nil
}

func (s *Server) link(w http.ResponseWriter, r *http.Request) {
	who, _ := r.Context().Value(peerKey{}).(*peer)
	offer, operates := s.console.Load(), who.operates(os.Geteuid(), s.approvers)
	var asked linkRequest
	switch {
	case !operates && (offer == nil || !who.inAny(offer.viewers)):
		http.Error(w, fmt.Sprintf("only uid %d, root and members of its --approver-group or --viewer-group get a link (not_admitted)", os.Geteuid()), http.StatusForbidden)
	case offer == nil:
		http.Error(w, "it has no console; start it with --console ADDRESS", http.StatusConflict)
	case json.NewDecoder(r.Body).Decode(&asked) != nil:
		http.Error(w, "cannot read the request", http.StatusBadRequest)
	default:
		link := Link{Viewer: asked.Viewer || !operates}
		var err error
		if link.URL, err = offer.newLink(sender(r, "in the console"), link.Viewer); err != nil {
			refuse(w, err)
			return
		}
		link.Runs, _ = s.List()
		reply(w, link)
	}
}

// Links returns a sign-in link for each live process that gives one.
func (c Client) Links(ctx context.Context, viewer bool) ([]Link, error) {
	var mu sync.Mutex
	var all []Link
	err := c.ask(func(p process) error {
		link := Link{Process: p.String()}
		if err := p.call(ctx, replyTime, http.MethodPost, "/console", linkRequest{viewer}, &link); err != nil {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		all = append(all, link)
		return nil
	})
	slices.SortFunc(all, func(x, y Link) int { return cmp.Compare(x.Process, y.Process) })
	return all, err
}
