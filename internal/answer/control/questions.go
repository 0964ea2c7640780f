package control

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"
	"unicode/utf8"

	"sallyport/internal/gate/approval"
)

const (
	maxNote    = 2000            // characters //limit:note
	answerTime = 5 * time.Minute // an approval may wait for the reviewer's queue //limit:control-answer
)

// Answer is a person's decision. Who they are comes from the kernel, not from here.
type Answer struct {
	Approve  bool   `json:"approve"`
	Endpoint bool   `json:"endpoint,omitempty"`
	Note     string `json:"note,omitempty"`
	Version  string `json:"version,omitempty"`
}

// Receipt says how a question ended.
type Receipt struct {
	Taken   bool             `json:"taken"` // false if it ended otherwise while the approval waited for the reviewer
	Outcome approval.Outcome `json:"outcome"`
	Unsent  bool             `json:"unsent,omitempty"` // approved when its sender had given up, so only a retry can use it
	By      string           `json:"by,omitempty"`
	Notes   []string         `json:"notes,omitempty"` // the reviewer's
}

// Open is a question, and the process that holds it.
type Open struct {
	approval.Question
	process process
}

// Questions returns every open question, in approval.Order.
func (c Client) Questions(ctx context.Context) ([]Open, error) {
	var mu sync.Mutex
	all := []Open{}
	err := c.ask(func(p process) error {
		var questions []approval.Question
		if err := p.call(ctx, replyTime, http.MethodGet, "/questions", nil, &questions); err != nil {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		for _, q := range questions {
			if q.Fields == nil {
				q.Fields = []approval.Field{}
			}
			all = append(all, Open{q, p})
		}
		return nil
	})
	slices.SortFunc(all, func(x, y Open) int { return approval.Order(x.Question, y.Question) })
	return all, err
}

// Answer goes only to a process that has just replied, so none lies in wait for a stopped one.
func (q Open) Answer(ctx context.Context, a Answer) (receipt Receipt, err error) {
	if utf8.RuneCountInString(a.Note) > maxNote {
		return receipt, fmt.Errorf("the note is longer than %d characters; shorten it and answer again", maxNote)
	}
	err = q.process.call(ctx, answerTime, http.MethodPost, "/questions/"+url.PathEscape(q.ID)+"/answer", a, &receipt)
	return receipt, err
}

// FetchPicture returns the question's PNG, whose path only the run's own user can read.
func (q Open) FetchPicture(ctx context.Context) (png []byte, err error) {
	err = q.process.call(ctx, replyTime, http.MethodGet, "/questions/"+url.PathEscape(q.ID)+"/picture", nil, &png)
	return png, err
}

func (s *Server) questions(w http.ResponseWriter, _ *http.Request) { reply(w, s.Questions()) }

func (s *Server) answer(w http.ResponseWriter, r *http.Request) {
	var a Answer
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&a); err != nil {
		http.Error(w, "cannot read the answer: "+err.Error(), http.StatusBadRequest)
		return
	}
	means := "with sallyport decline"
	if a.Approve {
		if s.barredAsClient(w, r) {
			return
		}
		means = "with sallyport approve"
	}
	answer := approval.Answer{Approve: a.Approve, Endpoint: a.Endpoint, Note: a.Note, Version: a.Version}
	receipt, err := s.AnswerAs(r.Context(), r.PathValue("id"), answer, sender(r, means))
	if err != nil {
		refuse(w, err)
		return
	}
	reply(w, receipt)
}

func (s *Server) picture(w http.ResponseWriter, r *http.Request) {
	png, err := s.Picture(r.PathValue("id"))
	if err != nil {
		refuse(w, err)
		return
	}
	reply(w, png)
}
