package console

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"time"

	"sallyport/internal/answer/control"
)

const (
	maxStreamsEach = 32  // of one person in one role //limit:streams-each
	maxStreams     = 256 // of one role
	heartbeat      = 15 * time.Second
)

// quota counts the open streams: of events, of live pictures and of reports.
type quota struct {
	mu   sync.Mutex
	open map[grant]int
}

func (q *quota) take(g grant) (release func(), err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	inRole := 0
	for other, n := range q.open {
		if other.role == g.role {
			inRole += n
		}
	}
	if q.open[g] >= maxStreamsEach || inRole >= maxStreams {
		return nil, errTooMany
	}
	if q.open == nil {
		q.open = map[grant]int{}
	}
	q.open[g]++
	return func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		if q.open[g]--; q.open[g] == 0 {
			delete(q.open, g)
		}
	}, nil
}

// stream sends what produce offers as server-sent events, until that returns or the request or its session ends.
// A slow reader is sent only the newest, so offer never waits for it.
func (s *Server) stream(w http.ResponseWriter, r *request, produce func(ctx context.Context, offer func(any))) error {
	release, err := s.streams.take(r.session.grant)
	if err != nil {
		return err
	}
	defer release()
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no") // for nginx
	if r.Method == http.MethodHead {
		return nil
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	newest := make(chan any, 1)
	go func() {
		defer cancel()
		produce(ctx, func(value any) { replace(newest, value) })
	}()
	beat := time.NewTicker(heartbeat)
	defer beat.Stop()
	for err == nil && http.NewResponseController(w).Flush() == nil {
		var data []byte
		select {
		case <-ctx.Done():
			_, _ = timed{w}.Write(nil) // Time for the stream's orderly end.
			return nil
		case <-beat.C:
			_, err = fmt.Fprint(timed{w}, ":\n\n")
		case value := <-newest:
			if r.session.ended() {
				return nil
			}
			if data, err = json.Marshal(value); err == nil {
				_, err = fmt.Fprintf(timed{w}, "data: %s\n\n", data)
			}
		}
	}
	return nil
}

func replace(slot chan any, value any) {
	for {
		select {
		case slot <- value:
			return
		case <-slot:
		}
	}
}

type snapshot struct {
	Now       time.Time        `json:"now"`
	Runs      []control.Status `json:"runs"`
	Questions []card           `json:"questions"`
	Standing  []standingMark   `json:"standing"`
}

func (s *Server) events(w http.ResponseWriter, r *request) error {
	return s.stream(w, r, func(ctx context.Context, offer func(any)) {
		for ctx.Err() == nil {
			runs, changed := s.registry.List()
			offer(snapshot{time.Now().UTC(), runs, s.cards(runs, r.session.grant), s.standingMarks(runs)})
			select {
			case <-changed:
			case <-ctx.Done():
			}
		}
	})
}
