package guard

import (
	"context"
	"strings"
	"sync"

	"sallyport/internal/gate/arbiter"
	"sallyport/internal/gate/mask"
	"sallyport/internal/gate/payload"
	"sallyport/policy"
)

const maxPersisted = 4096

var textWanted = arbiter.Refusal{
	Reason:  policy.ReasonPersistedQuery,
	Message: "A GraphQL request named its query only by a hash, so it was answered with PersistedQueryNotFound.",
	Fix:     "Nothing to change: the client sends the query's text next.",
}

// persistedQueries knows of each hash whether its client sends the text when it is asked to.
type persistedQueries struct {
	mu       sync.Mutex
	spelling map[string]bool // false until the text has come
}

func (q *persistedQueries) hooks() arbiter.Guard {
	return arbiter.Guard{
		Decoded: func(_ context.Context, r *arbiter.Request) *arbiter.Refusal {
			if q.noteTexts(r.Decoded.Payload); r.Judged.WantsText && q.askForText(r.Decoded.Payload) {
				return &textWanted
			}
			return nil
		},
		AllowedUnasked: func(_ context.Context, r *arbiter.Request) *arbiter.Refusal {
			q.noteTexts(r.Content)
			return nil
		},
	}
}

// askForText is false once a client has shown that it has no text to send.
func (q *persistedQueries) askForText(p *payload.Payload) (ask bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.spelling == nil || len(q.spelling) >= maxPersisted {
		q.spelling = map[string]bool{}
	}
	for _, o := range p.Operations {
		for _, name := range o.GraphQL {
			if hash, persisted := strings.CutPrefix(name, payload.Persisted); persisted && len(hash) <= mask.MaxName {
				spells, asked := q.spelling[hash]
				q.spelling[hash], ask = spells, ask || spells || !asked
			}
		}
	}
	return ask
}

// noteTexts takes any request that was decoded. p may be nil.
func (q *persistedQueries) noteTexts(p *payload.Payload) {
	if p == nil || len(p.SpelledOut) == 0 {
		return
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, hash := range p.SpelledOut {
		if _, asked := q.spelling[hash]; asked {
			q.spelling[hash] = true
		}
	}
}
