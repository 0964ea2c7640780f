package reviewer

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"sallyport/internal/gate/approval"
	"sallyport/internal/testenv"
)

type record struct{ testenv.Journal[string] }

func (r *record) Flag(_, why string)                                              { r.Add("FLAG " + why) }
func (r *record) Remark(_, text string)                                           { r.Add("REMARK " + text) }
func (*record) Holding(bool)                                                      {}
func (*record) Opened(approval.Question) error                                    { return nil }
func (*record) Closed(approval.Question, approval.Outcome, approval.Answer) error { return nil }

func shell(script string, args ...string) []string {
	return append([]string{"sh", "-c", script, "reviewer"}, args...)
}

// reviewOne opens a question under a reviewer, and returns its id.
func reviewOne(t *testing.T, command []string, limit time.Duration) (*approval.Queue, *record, string, <-chan approval.Result) {
	r, ids, result := &record{}, make(chan string, 1), make(chan approval.Result, 1)
	queue := approval.NewQueue("run", time.Minute, r)
	stop := watcher{command, limit, queue, r}.start()
	t.Cleanup(func() { queue.Close(); stop() })
	_, changed := queue.Questions()
	go func() {
		result <- queue.Await(t.Context(), approval.Commit{Describe: func(id string) approval.Question {
			ids <- id
			// More than a pipe holds, for the reviewers that do not read it.
			return approval.Question{Summary: "Pay", Title: strings.Repeat("x", 200_000)}
		}})
	}()
	<-changed
	return queue, r, <-ids, result
}

func TestWhatAReviewerCanAndCannotDo(t *testing.T) {
	for _, c := range []struct {
		script, note, recorded string
		flags, declines        bool
	}{
		{script: `true`},
		{script: `echo '{}'`},
		{script: `grep '"type":"question"' | grep '"version":1' | grep -q '"summary":"Pay"'`},
		{script: `echo '{"note":"too dear"}'`, note: "too dear", recorded: "too dear"},
		{script: `echo '{"flag":true}'`, note: "flagged", flags: true},
		{script: `echo '{"decline":true,"note":"no"}'`, recorded: "no", declines: true},
		{script: `echo '{"decline":true,"endpoint":true}'`, declines: true}, // The question has nothing that an answer could stand for.
		{script: `echo '{"approve":true,"endpoint":true}'`, recorded: "ignored"},
		{script: `echo '{"approve":false}'`, declines: true},
		{script: `echo '{"approve":true}'`, recorded: "ignored"},
		{script: `echo '{}'; exit 3`, note: "exit status 3", flags: true},
		{script: `echo looks fine`, note: "not one JSON", flags: true},
		{script: `echo null`, note: "not one JSON", flags: true},
		{script: `echo '{}{"decline":true}'`, note: "not one JSON", flags: true},
		{script: `echo '{"declien":true}'`, note: "not one JSON", flags: true},
		{script: `echo '{"decline":true,"decline":false}'`, note: "not one JSON", flags: true},
		{script: `yes`, note: "more than 64 KiB", flags: true},
	} {
		t.Run(c.script, func(t *testing.T) {
			queue, r, id, result := reviewOne(t, shell(c.script), timeLimit)
			q, err := queue.AwaitReview(t.Context(), id)
			if c.declines {
				if got := <-result; got.Outcome != approval.Declined || got.Answer.By != By {
					t.Errorf("result %+v", got)
				}
			} else if err != nil {
				t.Errorf("the reviewer closed the question: %+v", <-result)
			}
			notes, recorded := strings.Join(q.Notes, "\n"), strings.Join(r.All(), "\n")
			if !strings.Contains(notes, c.note) || !strings.Contains(recorded, c.recorded) || strings.Contains(recorded, "FLAG") != c.flags {
				t.Errorf("notes %q, recorded %q", notes, recorded)
			}
		})
	}
}

func TestNobodyApprovesDuringAReviewAndASlowOneFlags(t *testing.T) {
	queue, r, id, _ := reviewOne(t, shell(`sleep 60`), time.Second)
	if _, err := queue.Answer(id, approval.Answer{Approve: true}); !errors.Is(err, approval.ErrReviewing) {
		t.Fatalf("approval during the review: %v", err)
	}
	q, _ := queue.AwaitReview(t.Context(), id)
	if !strings.Contains(strings.Join(q.Notes, ""), "did not finish") || !strings.Contains(strings.Join(r.All(), ""), "FLAG") {
		t.Errorf("notes %q, recorded %q", q.Notes, r.All())
	}
	if outcome, err := queue.Answer(id, approval.Answer{Approve: true}); outcome != approval.Approved {
		t.Errorf("approval after it: %v, %v", outcome, err)
	}
}

func TestItsProcessGroupIsEnded(t *testing.T) {
	file := filepath.Join(t.TempDir(), "pid")
	if _, err := Final(t.Context(), shell(`sleep 60 & printf $! >"$1"`, file), nil); err != nil {
		t.Fatal(err)
	}
	pid, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	for deadline := time.Now().Add(testenv.Patience); ; time.Sleep(10 * time.Millisecond) {
		if stat, err := os.ReadFile("/proc/" + string(pid) + "/stat"); err != nil || strings.Contains(string(stat), ") Z ") {
			return
		}
		if time.Now().After(deadline) {
			t.Fatal("its child lives on")
		}
	}
}

func TestFinal(t *testing.T) {
	for script, flags := range map[string]bool{`grep -q '{"report":{"sent":1},"type":"report","version":1}'`: false, `echo '{"decline":true}'`: true, `false`: true} {
		if v, err := Final(t.Context(), shell(script), map[string]int{"sent": 1}); v.Flag != flags || (err != nil) != (script == "false") {
			t.Errorf("%s: %+v, %v", script, v, err)
		}
	}
}
