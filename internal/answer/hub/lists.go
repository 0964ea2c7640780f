package hub

import (
	"context"
	"errors"
	"iter"
	"net/http"
	"slices"
	"time"
)

const (
	listTime = 30 * time.Second // for the first server to give a list
	lagTime  = 2 * time.Second  // for the others, after that
)

// part is one server's reply.
type part[T any] struct {
	from  *server
	value T
	err   error
}

// gather asks every server at once, and yields a part for each, as they come.
// Once one has given a value that counts, the rest have lag to follow, and are then yielded as errSlow.
func gather[T any](ctx context.Context, f *Fleet, who Caller, path string, lag time.Duration, counts func(T) bool) iter.Seq[part[T]] {
	return func(yield func(part[T]) bool) {
		// A call that is no longer waited for may finish, which keeps its connection for the next.
		asking, cancel := context.WithTimeout(context.WithoutCancel(ctx), listTime)
		waiting, _ := f.list()
		parts := make(chan part[T], len(waiting))
		defer func() { time.AfterFunc(lagTime, cancel) }()
		for _, s := range waiting {
			go func() {
				p := part[T]{from: s}
				response, err := s.send(asking, who, get(path)) //nolint:bodyclose // decode does.
				if p.err = err; err == nil {
					p.err = decode(response, &p.value)
				}
				parts <- p
			}()
		}
		var late <-chan time.Time
		for len(waiting) > 0 {
			select {
			case p := <-parts:
				waiting = slices.DeleteFunc(waiting, func(s *server) bool { return s == p.from })
				if late == nil && p.err == nil && counts(p.value) {
					late = time.After(lag)
				}
				if !yield(p) {
					return
				}
				continue
			case <-late:
			case <-ctx.Done():
			}
			break
		}
		for _, s := range waiting {
			if !yield(part[T]{from: s, err: errSlow}) {
				return
			}
		}
	}
}

// List is the servers' lists as one.
type List struct {
	Elements []element
	Missing  []string // the servers that gave none
}

func (f *Fleet) merge(ctx context.Context, who Caller, path string) (List, error) {
	list, heard := List{Elements: []element{}}, false
	for p := range gather(ctx, f, who, path, lagTime, func([]element) bool { return true }) {
		if refusal, ok := errors.AsType[*Problem](p.err); ok && refusal.Reason == "bad_request" {
			return list, refusal
		}
		if heard = heard || p.err == nil; p.err != nil {
			list.Missing = append(list.Missing, p.from.name)
			if _, down := errors.AsType[downError](p.err); !down && ctx.Err() == nil {
				p.from.markSlow()
			}
			continue
		}
		for _, e := range p.value {
			list.Elements = append(list.Elements, e.with("server", p.from.name))
		}
	}
	if slices.Sort(list.Missing); !heard {
		return list, &Problem{http.StatusServiceUnavailable, reasonDown, "No server is up.", "The hub's log says why."}
	}
	return list, nil
}

// Questions returns the open questions of every server.
func (f *Fleet) Questions(ctx context.Context, who Caller) (List, error) {
	list, err := f.merge(ctx, who, "/questions")
	slices.SortStableFunc(list.Elements, questionOrder)
	return list, err
}

// Runs returns the newest runs that match a query of GET /runs, whose limit this is.
func (f *Fleet) Runs(ctx context.Context, who Caller, query string, limit int) (List, error) {
	list, err := f.merge(ctx, who, "/runs?"+query)
	slices.SortStableFunc(list.Elements, func(x, y element) int { return oldestRunFirst(y, x) })
	// Servers that share a state folder each list its ended runs.
	runs := slices.CompactFunc(list.Elements, func(x, y element) bool { return x.id() == y.id() })
	// A search that stopped early on one server must go on from there on all, or its older matches would be skipped.
	if at := slices.IndexFunc(runs, func(e element) bool { return e["resume"] != nil }); at >= 0 {
		runs = runs[:at+1]
	}
	list.Elements = runs[:max(0, min(limit, len(runs)))]
	return list, err
}
