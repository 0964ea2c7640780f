package control

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"sallyport/internal/gate/approval"
)

type silent struct{}

func (silent) Holding(bool)                                                      {}
func (silent) Opened(approval.Question) error                                    { return nil }
func (silent) Closed(approval.Question, approval.Outcome, approval.Answer) error { return nil }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func serve(t *testing.T, state, run string) (*Server, *approval.Queue) {
	s, err := Listen(state, nil)
	check(t, err)
	queue := approval.NewQueue(run, time.Minute, silent{})
	s.Add(Run{ID: run, Queue: queue})
	t.Cleanup(func() { queue.Close(); s.Close() })
	return s, queue
}

// hold opens a question on an empty queue.
func hold(t *testing.T, queue *approval.Queue, kind string, unchanged bool) <-chan approval.Result {
	_, changed := queue.Questions()
	result := make(chan approval.Result, 1)
	operations := map[string][]approval.Operation{approval.KindRequest: {{Name: "POST app.test/"}}}
	go func() {
		result <- queue.Await(t.Context(), approval.Commit{
			Describe:  func(string) approval.Question { return approval.Question{Kind: kind, Operations: operations[kind]} },
			Unchanged: func() bool { return unchanged },
		})
	}()
	<-changed
	return result
}

func list(t *testing.T, c Client, want int) (open []Open, warnings string) {
	t.Helper()
	c.Warn = func(err error) { warnings += err.Error() + "\n" }
	open, err := c.Questions(t.Context())
	if err != nil || len(open) != want {
		t.Fatalf("questions %v, %v; want %d", open, err, want)
	}
	return open, warnings
}

func TestEveryProcessOfADeepFolderIsReached(t *testing.T) {
	state, system := filepath.Join(t.TempDir(), strings.Repeat("deep", 60)), t.TempDir()
	s, first := serve(t, state, "first")
	_, second := serve(t, state, "second")
	_, third := serve(t, system, "third")
	results := []<-chan approval.Result{hold(t, first, "request", true), hold(t, second, "press", false), hold(t, third, "press", true)}
	if info, err := os.Stat(s.path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("socket: %v, %v", info, err)
	}
	list(t, Client{State: state}, 2)
	open, _ := list(t, Client{State: state, System: system}, 3)
	if _, err := open[1].Answer(t.Context(), Answer{Approve: true, Endpoint: true}); err == nil {
		t.Error("a question with no operation took a standing answer")
	}
	if _, err := open[1].Answer(t.Context(), Answer{Note: strings.Repeat("x", maxNote+1)}); err == nil {
		t.Error("an overlong note was taken")
	}
	for i, c := range []struct {
		answer Answer
		want   approval.Outcome
	}{{Answer{Approve: true, Endpoint: true, Note: "fine"}, approval.Approved}, {Answer{Approve: true}, approval.Voided}, {Answer{}, approval.Declined}} {
		receipt, err := open[i].Answer(t.Context(), c.answer)
		check(t, err)
		got := <-results[i]
		if !receipt.Taken || receipt.Outcome != c.want || got.Outcome != c.want || got.Answer.Note != c.answer.Note ||
			got.Answer.Endpoint != c.answer.Endpoint || !strings.Contains(got.Answer.By, fmt.Sprint("uid ", os.Geteuid())) {
			t.Errorf("%+v: receipt %+v, result %+v", c.answer, receipt, got)
		}
		if _, err := open[i].Answer(t.Context(), c.answer); err == nil {
			t.Error("a question was answered twice")
		}
	}
}

func TestDeadProcessIsClearedAndStoppedOneIsNamed(t *testing.T) {
	t.Parallel()
	state := t.TempDir()
	_, queue := serve(t, state, "live")
	hold(t, queue, "press", true)
	dead, deadPath, err := listen(state)
	check(t, err)
	check(t, dead.Close())
	stopped, stoppedPath, err := listen(state) // It never accepts.
	check(t, err)
	defer func() { _ = stopped.Close() }()
	if _, warnings := list(t, Client{State: state}, 1); strings.Count(warnings, "\n") != 1 || !strings.Contains(warnings, "did not reply") {
		t.Errorf("warnings %q", warnings)
	}
	if _, err := os.Stat(deadPath); err == nil {
		t.Error("the dead socket stayed")
	}
	_, err = os.Stat(stoppedPath)
	check(t, err)
}

func TestClosedSystemServiceIsSaidAndAbsentOneIsNot(t *testing.T) {
	state := t.TempDir()
	closed := filepath.Join(state, "closed") // A file is closed to root too.
	if _, warnings := list(t, Client{State: state, System: closed}, 0); warnings != "" {
		t.Errorf("warnings %q", warnings)
	}
	check(t, os.WriteFile(closed, nil, 0o600))
	if _, warnings := list(t, Client{State: state, System: closed}, 0); !strings.Contains(warnings, "closed to you") {
		t.Errorf("warnings %q", warnings)
	}
}

func TestOnlyOwnerRootAndApproversAreAdmitted(t *testing.T) {
	for who, want := range map[any]int{
		&peer{uid: 1000}: http.StatusOK, &peer{uid: 0}: http.StatusOK, &peer{uid: 1001, groups: []uint32{5, 70}}: http.StatusOK,
		&peer{uid: 1001}: http.StatusForbidden, &peer{uid: 70, groups: []uint32{0, 1000}}: http.StatusForbidden, nil: http.StatusForbidden,
	} {
		w := httptest.NewRecorder()
		r := httptest.NewRequestWithContext(context.WithValue(t.Context(), peerKey{}, who), "GET", "/", nil)
		if admit(1000, []uint32{70}, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})).ServeHTTP(w, r); w.Code != want {
			t.Errorf("peer %v: %d, want %d", who, w.Code, want)
		}
	}
}

func TestUnknownRequestsAnswerNothing(t *testing.T) {
	state := t.TempDir()
	_, queue := serve(t, state, "run")
	hold(t, queue, "press", true)
	open, _ := list(t, Client{State: state}, 1)
	route := "/questions/" + open[0].ID + "/answer"
	for route, body := range map[string]any{route: map[string]any{"approve": true, "by": "the boss"}, "0" + route: Answer{Approve: true}} {
		if err := open[0].process.call(t.Context(), replyTime, "POST", route, body, new(Receipt)); err == nil {
			t.Errorf("%s took %v", route, body)
		}
	}
	list(t, Client{State: state}, 1)
}

func TestApprovalWaitsForTheReviewer(t *testing.T) {
	for _, declines := range []bool{false, true} {
		state := t.TempDir()
		_, queue := serve(t, state, "run")
		queue.RequireReview()
		result := hold(t, queue, "press", true)
		open, _ := list(t, Client{State: state}, 1)
		receipts := make(chan Receipt, 1)
		go func() {
			receipt, _ := open[0].Answer(t.Context(), Answer{Approve: true})
			receipts <- receipt
		}()
		select {
		case got := <-receipts:
			t.Fatalf("it did not wait: %+v", got)
		case <-time.After(200 * time.Millisecond):
		}
		want := approval.Approved
		if declines {
			want, _ = queue.Answer(open[0].ID, approval.Answer{By: "reviewer"})
		}
		queue.Reviewed(open[0].ID)
		if receipt, got := <-receipts, <-result; receipt.Taken == declines || got.Outcome != want {
			t.Errorf("declines %v: receipt %+v, result %+v", declines, receipt, got)
		}
	}
}
