package hub

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"sallyport/internal/answer/control"
)

const (
	reasonDown        = "server_down"
	maxRememberedRuns = 4096
)

// ToRun passes a call to the server that has a run. The caller closes the reply.
func (f *Fleet) ToRun(ctx context.Context, who Caller, run string, c Call) (*http.Response, error) {
	s, err := f.findRun(ctx, who, run)
	if err != nil {
		return nil, err
	}
	return s.pass(ctx, who, c)
}

func (f *Fleet) findRun(ctx context.Context, who Caller, run string) (*server, error) {
	f.mu.Lock()
	home := f.serverByRun[run]
	f.mu.Unlock()
	if home != nil {
		return home, nil
	}
	var unheard []string
	for p := range gather(ctx, f, who, "/runs/"+url.PathEscape(run), lagTime, func(element) bool { return true }) {
		switch {
		case p.err != nil && problemOf(p.err).Reason != "no_run":
			unheard = append(unheard, p.from.name)
		case p.err != nil || p.value.id() != run:
		case field[control.State](p.value, "state") == control.Unfinished:
			home = p.from // It may be live in another that shares the state folder.
		default:
			f.remember(run, p.from)
			return p.from, nil
		}
	}
	if home == nil {
		return nil, notFound(unheard, &Problem{http.StatusNotFound, "no_run", "No server has such a run.", "It may have been removed. Choose one from the list of runs."})
	}
	return home, nil
}

func (f *Fleet) remember(run string, home *server) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.serverByRun) >= maxRememberedRuns {
		clear(f.serverByRun)
	}
	if f.servers[home] {
		f.serverByRun[run] = home
	}
}

// ToQuestion passes a call to the server that has a question. The caller closes the reply.
//
// Two servers may give the same id. A version also names the run, so an answer goes to the question
// that has its version, and no other would take it.
func (f *Fleet) ToQuestion(ctx context.Context, who Caller, id string, c Call) (*http.Response, error) {
	var answer struct{ Version string }
	_ = json.Unmarshal(c.Body, &answer) // The server says what is wrong with a body.
	find := func(cards []element) int {
		return slices.IndexFunc(cards, func(e element) bool { return e.id() == id })
	}
	var holders []*server
	var unheard []string
	for p := range gather(ctx, f, who, "/questions", f.duplicateWait, func(cards []element) bool { return find(cards) >= 0 }) {
		switch at := find(p.value); {
		case p.err != nil:
			unheard = append(unheard, p.from.name)
		case at < 0:
		case field[string](p.value[at], "version") == answer.Version:
			return p.from.pass(ctx, who, c)
		default:
			holders = append(holders, p.from)
		}
	}
	if len(holders) == 0 && c.Method == http.MethodGet {
		holders = f.whoServes(ctx, who, c.Path)
	}
	switch len(holders) {
	case 0:
		return nil, notFound(unheard, &Problem{http.StatusNotFound, "no_question", "The question is no longer open.", "The run's timeline says how it ended."})
	case 1:
		return holders[0].pass(ctx, who, c)
	}
	return nil, &Problem{http.StatusConflict, "ambiguous", fmt.Sprintf("Both %s and %s have a question of this id.", holders[0].name, holders[1].name),
		"Decide from the text, and answer with the version that you read. Check that no server is given to the hub twice."}
}

// whoServes finds the servers that still know of a closed question.
func (f *Fleet) whoServes(ctx context.Context, who Caller, path string) (servers []*server) {
	for p := range gather(ctx, f, who, path, f.duplicateWait, func(json.RawMessage) bool { return true }) {
		if p.err == nil {
			servers = append(servers, p.from)
		}
	}
	return servers
}

// notFound does not say that a thing is gone while a server that may have it is down.
func notFound(unheard []string, gone *Problem) error {
	if slices.Sort(unheard); len(unheard) == 0 {
		return gone
	}
	return &Problem{http.StatusServiceUnavailable, reasonDown,
		"No server that is up has it, and nothing was done. It may be on one that is down: " + strings.Join(unheard, ", ") + ".", "Try again when that is back."}
}

// pass tells a call that did nothing from one that may have been carried out.
func (s *server) pass(ctx context.Context, who Caller, c Call) (*http.Response, error) {
	response, err := s.send(ctx, who, c)
	if err == nil {
		return response, nil
	}
	_, known := errors.AsType[downError](err)
	_, undialled := errors.AsType[dialError](err)
	switch p := problemOf(err); {
	// A 401 is about the hub, and would sign the person out.
	case known || undialled || p.Reason == ReasonBadHub || p.Status == http.StatusUnauthorized:
		return nil, &Problem{http.StatusServiceUnavailable, reasonDown, fmt.Sprintf("Server %s is down, and nothing was done. %s", s.name, p.Message), "Try again when it is back."}
	case p == errNoReply || p == errGarbled:
		return nil, &Problem{http.StatusBadGateway, reasonNoReply, fmt.Sprintf("Server %s gave no reply, so this may or may not have been done.", s.name), "Look at the run's timeline when the server is back."}
	default:
		return nil, p
	}
}
