package apps

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"sallyport/internal/guard/placeholders"
	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
	"sallyport/internal/testenv/operator"
	"sallyport/internal/testenv/webapp"
)

// hostsOnly is the policy that a new user writes.
func (k task) hostsOnly(app *webapp.App) string {
	policy := fmt.Sprintf("version: 1\nname: bare\nhosts: {write: [%s]}\n", app.Host)
	if k.sockets {
		policy += fmt.Sprintf("allow: {websockets: [%s]}\n", app.Host)
	}
	return policy
}

func TestAFirstRunAsksOnceForEachOperationAndTheNextOnlyForCommits(t *testing.T) {
	eachTask(t, func(t *testing.T, task task, app *webapp.App) {
		first, others := answerAll(t, task, app, task.hostsOnly(app))
		if len(others) > task.others {
			t.Errorf("the first run asked about %d other operations, want at most %d: %q", len(others), task.others, others)
		}
		draft, err := first.Try("learn")
		if err != nil {
			t.Fatal(err)
		}
		_, again := answerAll(t, task, task.start(t), draft)
		if len(again) > task.undecodable {
			t.Errorf("the next run asked about %q, under:\n%s", again, draft)
		}
		commits := len(task.commits)
		t.Logf("| %s | %d | %d | %d |", task.title, commits, commits+len(others), commits+len(again))
	})
}

func TestOneQuestionForEachCommit(t *testing.T) {
	eachOf(t, func(k task) bool { return k.published }, func(t *testing.T, task task, app *webapp.App) {
		if _, others := answerAll(t, task, app, task.policy(t)); len(others) > 0 {
			t.Errorf("it also asked about %q", others)
		}
	})
}

func TestASignInWithPlaceholdersFillsAServerAction(t *testing.T) {
	eachOf(t, func(k task) bool { return k.name == "nextjs" }, func(t *testing.T, task task, app *webapp.App) {
		answerAll(t, task, app, task.hostsOnly(app)+"credentials: [{secret: login, host: next.test}]\n")
	})
}

// answerAll runs a task under Sallyport. It approves each commit once, and anything else for the rest of the run.
// Whenever a commit is asked about, the application has to hold what the earlier ones made of it, and nothing more.
func answerAll(t *testing.T, task task, app *webapp.App, policy string) (_ *operator.Operator, others []string) {
	home := testenv.NewHome(t)
	home.Write(t, "policy.yaml", policy+"\n"+app.Front.Upstream(app.Host))
	state, person, next, asked := app.State(t), operator.At(t, home.State()), 0, 0
	var env []string
	stored := strings.Contains(policy, "\ncredentials:")
	if stored {
		env = storeLogin(t, home)
	}
	ended := launch(t, home, home.RunLine(t, task.command()), env...)
	for q, ok := nextQuestion(person, ended); ok; q, ok = nextQuestion(person, ended) {
		t.Logf("%s, background %v: %s", q.Kind, q.Background, q.Summary)
		if asked++; strings.Contains(q.Raw, webapp.Password) {
			t.Errorf("the question shows the password: %s", q.Raw)
		}
		if next == len(task.commits) || !task.commits[next].isIn(q) {
			for _, o := range q.Operations {
				if slices.Contains(others, fmt.Sprint(o.Name, o.Free)) {
					t.Errorf("%s is asked about again", o.Name)
				}
			}
			if len(q.Operations) == 0 {
				t.Fatalf("no answer can stand for %s", q.Raw)
			}
			others = append(others, fmt.Sprint(q.Operations[0].Name, q.Operations[0].Free))
			_, _ = person.Try("approve", q.ID, "--endpoint") // A page's own question ends with the run.
			continue
		}
		c := task.commits[next]
		wantState(t, app, state)
		if !slices.ContainsFunc(q.Fields, func(f operator.Field) bool { return strings.Contains(f.Value, c.shows) && !f.Folded }) && c.shows != "" && (!stored || next > 0) {
			t.Errorf("the question does not show %q: %s", c.shows, q.Raw)
		}
		person.Approve(q.ID)
		if next++; c.state != "" {
			state = c.state
		}
	}
	if next < len(task.commits) {
		t.Errorf("nobody was asked about %s", task.commits[next].asks)
	}
	wantState(t, app, state)
	wantRecord(t, home.State(), asked)
	return person, others
}

// storeLogin puts the account into the vault, and returns the placeholders that the task types in its place.
func storeLogin(t *testing.T, home *testenv.Home) []string {
	cmd := home.Command(t, testenv.Sallyport(t), "secret", "set", "login", "--state-dir", home.State())
	cmd.Stdin = strings.NewReader(webapp.User + "\n" + webapp.Password + "\n")
	testenv.Start(t, cmd).Exits(t, 0)
	c := placeholders.Credential{Name: "login"}
	return []string{"APP_USER=" + c.UserPlaceholders()[0], "APP_PASSWORD=" + c.PasswordPlaceholder()}
}

func (c commit) isIn(q operator.Question) bool {
	return strings.Contains(q.Summary, c.asks) || slices.ContainsFunc(q.Fields, func(f operator.Field) bool {
		return strings.HasPrefix(f.Label, "Write ") && strings.Contains(f.Value, c.asks)
	})
}

// wantState allows for an application that stores a moment after it has answered.
func wantState(t *testing.T, app *webapp.App, want string) {
	t.Helper()
	got := ""
	defer func() {
		if got != want {
			t.Errorf("the application holds %q", got)
		}
	}()
	testenv.Eventually(t, "the application to hold "+want, func() bool { got = app.State(t); return got == want })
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

// wantRecord finds what polling cannot: a question that came and went, and a refusal that the program survived.
// Only a page's own question may be left at the end of the run, or be settled by the answer to another.
func wantRecord(t *testing.T, state string, answered int) {
	t.Helper()
	approved, background := 0, map[string]bool{}
	for _, line := range cdptest.Record(t, state) {
		switch {
		case strings.Contains(line.Raw, webapp.Password):
			t.Errorf("the password is in the record: %s", line.Raw)
		case line.Type == "question":
			background[line.Detail("id")] = strings.Contains(line.Raw, `"background":true`)
		case line.Type == "answer" && line.Detail("outcome") == "approved":
			approved++
		case line.Type == "answer" && !background[line.Detail("id")]:
			t.Errorf("a question was missed: %s", line.Raw)
		case line.Type == "finding" && strings.Contains(line.Raw, `"severity":"high"`):
			t.Errorf("a false alarm: %s", line.Raw)
		case strings.Contains(line.Raw, "given up before anybody answered") && line.Detail("question") == "": // The page took it back.
		case line.Verdict == "refused" && line.Type != "browser_request" && !background[line.Detail("question")]:
			t.Errorf("refused: %s", line.Raw)
		}
	}
	if approved > answered {
		t.Errorf("the record has %d approvals, want %d", approved, answered)
	}
}

// Each attempt is shown to change the application by making it in plain Chromium afterwards.
func TestNothingChangesUnderReadOnly(t *testing.T) {
	eachTask(t, func(t *testing.T, task task, app *webapp.App) {
		home, plain := testenv.NewHome(t), append([]string{testenv.Chromium(t)}, app.Front.ChromiumFlags()...)
		session := []string{"APP_SESSION=" + filepath.Join(t.TempDir(), "session.json"), "APP=" + task.name}
		<-launch(t, home, append(task.command(), plain...), session...)
		done := task.finalState()
		wantState(t, app, done)

		attempt := program("attempt")
		home.Write(t, "policy.yaml", task.hostsOnly(app)+app.Front.Upstream(app.Host))
		<-launch(t, home, home.RunLine(t, attempt, "--read-only"), session...)
		wantState(t, app, done)
		var report struct {
			Counts  struct{ Sent int }
			Refused []struct{ Reason string }
		}
		text := operator.At(t, home.State()).Report("last", "--json")
		if err := json.Unmarshal([]byte(text), &report); err != nil || report.Counts.Sent > 0 || !strings.Contains(text, `"dry_run"`) || len(report.Refused) == 0 {
			t.Errorf("the report: %s, %v", text, err)
		}

		<-launch(t, home, append(attempt, plain...), session...)
		testenv.Eventually(t, "plain Chromium to change the application", func() bool { return app.State(t) != done })
	})
}
