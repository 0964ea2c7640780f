package apps

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/operator"
	"sallyport/internal/testenv/webapp"
)

func TestOneQuestionForEachCommit(t *testing.T) {
	eachTask(t, func(t *testing.T, task task, app *webapp.App) {
		approveAll(t, task, app, task.policy(t), func(s step) bool { return !s.harmless }, 0)
	})
}

// This is the policy that --write HOST makes. It is a file only to tell where the host is.
func TestQuestionsWithOnlyTheHost(t *testing.T) {
	eachTask(t, func(t *testing.T, task task, app *webapp.App) {
		policy := fmt.Sprintf("version: 1\nname: bare\nhosts: {write: [%s]}\n", app.Host)
		approveAll(t, task, app, policy, func(step) bool { return true }, task.unasked)
	})
}

// approveAll runs a task under Sallyport and approves every question.
// They must be those of the steps that ask, in order, and each must come before its write.
func approveAll(t *testing.T, task task, app *webapp.App, policy string, asks func(step) bool, background int) {
	state, file := t.TempDir(), filepath.Join(t.TempDir(), "policy.yaml")
	if err := os.WriteFile(file, []byte(policy+app.Front.Upstream(app.Host)), 0o600); err != nil {
		t.Fatal(err)
	}
	var want, asked []string
	var places []int
	for i, s := range task.steps {
		if asks(s) {
			want, places = append(want, s.question), append(places, i)
		}
	}
	fresh, person := app.State(t), operator.At(t, state)
	ended := launch(t, append([]string{testenv.Sallyport(t), "run", "--state-dir", state, "--policy", file, "--"}, task.command()...))
	for q, ok := nextQuestion(person, ended); ok; q, ok = nextQuestion(person, ended) {
		t.Logf("%s %q", q.Summary, q.Warnings)
		asked = append(asked, describe(q))
		if n := len(asked); n <= len(want) && slices.Equal(asked, want[:n]) {
			task.wantDone(t, app, fresh, task.steps[:places[n-1]])
			wantShown(t, q, task.steps[places[n-1]].shows)
		}
		person.Approve(q.ID)
	}
	if !slices.Equal(asked, want) {
		t.Errorf("asked:\n%s\n\nwant:\n%s", strings.Join(asked, "\n"), strings.Join(want, "\n"))
	}
	task.wantDone(t, app, fresh, task.steps)
	wantRecord(t, state, len(want), background)
}

func nextQuestion(person *operator.Operator, ended <-chan struct{}) (operator.Question, bool) {
	for {
		select {
		case <-ended:
			return operator.Question{}, false
		case <-time.After(100 * time.Millisecond):
			// Asking fails while the run starts or ends. The record shows any question that was missed.
			if open, _ := person.TryQuestions(); len(open) > 0 {
				return open[0], true
			}
		}
	}
}

func describe(q operator.Question) string {
	if address, err := url.Parse(q.Request.URL); err == nil && q.Kind == "request" {
		return q.Kind + " " + q.Request.Method + " " + address.Path
	}
	return q.Kind + " " + q.Control.Name
}

func wantShown(t *testing.T, q operator.Question, value string) {
	t.Helper()
	if value != "" && !slices.ContainsFunc(q.Fields, func(f operator.Field) bool { return strings.Contains(f.Value, value) }) {
		t.Errorf("the question does not show %q: %s", value, q.Raw)
	}
	if strings.Contains(q.Raw, webapp.Password) {
		t.Errorf("the question shows the password: %s", q.Raw)
	}
}

// wantRecord finds what polling cannot: a question that came and went, and a refusal that the program survived.
func wantRecord(t *testing.T, state string, wantQuestions, wantBackground int) {
	t.Helper()
	records, _ := filepath.Glob(filepath.Join(state, "runs", "*", "audit.jsonl"))
	if len(records) != 1 {
		t.Fatalf("records: %q, want one", records)
	}
	var questions, background, findings int
	for raw := range strings.Lines(testenv.ReadFile(t, records[0])) {
		var line struct{ Type, Verdict, Reason string }
		if err := json.Unmarshal([]byte(raw), &line); err != nil {
			t.Fatal(err)
		}
		switch {
		case strings.Contains(raw, webapp.Password):
			t.Errorf("the password is in the record: %s", raw)
		case line.Type == "question":
			questions++
		case line.Type == "finding" && strings.Contains(raw, `"severity":"high"`):
			t.Errorf("a false alarm: %s", raw)
		case line.Type == "finding":
			findings++
			t.Log(raw)
		case line.Reason == "background_write":
			background++
		case line.Verdict == "refused":
			t.Errorf("refused: %s", raw)
		}
	}
	t.Logf("%d low or medium findings", findings)
	if questions != wantQuestions || background != wantBackground {
		t.Errorf("the record has %d questions and %d background writes, want %d and %d", questions, background, wantQuestions, wantBackground)
	}
}
