package arbiter_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"sallyport/audit/records"
	"sallyport/internal/gate/arbiter"
	"sallyport/internal/gate/dom"
	"sallyport/internal/guard/waiting"
	"sallyport/internal/testenv/guardtest"
	_ "sallyport/internal/testenv/seeded"

	"sallyport/audit"
	"sallyport/internal/gate/approval"
	"sallyport/internal/gate/pagestate"
	"sallyport/policy"
)

const questionLasts = 3 * time.Second

// world plays the agent, the page, the person and the disk against a real queue, real permits and a real record.
type world struct {
	guardtest.Rig
	t       *testing.T
	tab     *guardtest.Tab
	waits   sync.WaitGroup
	leaving []context.CancelFunc
	sent    uint64

	lastAmount   int
	lastScripted bool

	mu       sync.Mutex
	changed  bool               // the page is not as it was shown
	broken   bool               // the record cannot be stored
	unspent  map[[2]string]bool // each amount that a good approval showed
	left     map[string]int     // writes, by the kind of their question
	kinds    map[string]string
	problems []string
}

type move struct {
	Name string
	N    int
}

var moves = map[string]func(w *world, n int){
	"press": func(w *world, n int) { w.pressPay(n%2, n&2 == 0, true) },
	"press and go": func(w *world, n int) {
		w.pressPay(n%2, n&2 == 0, false)
		time.Sleep(200 * time.Millisecond)
	},
	"retry": func(w *world, _ int) {
		w.pressPay(w.lastAmount, w.lastScripted, true)
		synctest.Wait()
		w.send("/pay", w.lastAmount)
	},
	"approve as the disk blinks": func(w *world, n int) {
		w.breakRecord(true)
		w.answer(n, true)
		w.breakRecord(false)
		time.Sleep(200 * time.Millisecond)
	},
	"page sends":       func(w *world, n int) { w.send("/pay", n%2) },
	"agent sends":      func(w *world, n int) { w.Senders.Begin(&pagestate.Act{Tab: w.tab}); w.send("/api", n%2) },
	"approve":          func(w *world, n int) { w.answer(n, true) },
	"decline":          func(w *world, n int) { w.answer(n, false) },
	"waiter leaves":    (*world).leave,
	"page changes":     func(w *world, n int) { w.locked(func() { w.changed = n < 2 }) },
	"page loads":       func(w *world, _ int) { w.Loaded(w.tab, "") },
	"disk fails/mends": func(w *world, _ int) { w.breakRecord(!w.broken) },
	"time passes": func(_ *world, n int) {
		time.Sleep([]time.Duration{200 * time.Millisecond, time.Second, questionLasts, arbiter.PermitLasts + time.Second}[n])
	},
}

// A name's count is its weight.
var moveNames = []string{
	"press and go", "approve", "retry", "approve as the disk blinks", "retry", "agent sends", "press", "approve", "page sends",
	"press and go", "disk fails/mends", "time passes", "waiter leaves", "page changes", "decline", "page loads",
}

func (w *world) locked(do func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	do()
}

func (w *world) start(wait func(context.Context)) {
	ctx, cancel := context.WithCancel(w.t.Context())
	w.leaving = append(w.leaving, cancel)
	w.waits.Go(func() { wait(ctx) })
}

func (w *world) leave(n int) {
	if n < len(w.leaving) {
		w.leaving[len(w.leaving)-1-n]()
	}
}

func (w *world) pressPay(amount int, scripted, patient bool) {
	w.lastAmount, w.lastScripted = amount, scripted
	value := fmt.Sprint(amount + 5)
	read := button("Pay", &dom.Form{Action: "https://app.test/pay", Method: "POST", NamesAction: true, Entries: []dom.Entry{{Name: "amount", Value: value}}})
	read.Fields = []dom.Field{{Name: "amount", Label: "Amount", Value: value, Values: []string{value}}}
	if scripted {
		read.Form = nil
	}
	w.start(func(ctx context.Context) {
		w.DecidePress(ctx, pagestate.Press{Reading: read, Tab: w.tab, ClockPausable: patient, Reread: func(context.Context) (_ dom.Reading, err error) {
			w.locked(func() {
				if w.changed {
					err = errors.New("it has gone")
				}
			})
			return read, err
		}})
	})
}

func (w *world) send(path string, amount int) {
	w.sent++
	write, value := guardtest.Request("POST", "https://app.test"+path), fmt.Sprint(amount+5)
	write.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	write.ID, write.Body = w.sent, []byte("amount="+value)
	w.Senders.Mention(&pagestate.Mention{Tab: w.tab}, write.Method, write.URL.String(), "Fetch", false)
	w.start(func(ctx context.Context) {
		if w.Decide(ctx, write).Verdict == policy.Allow {
			w.locked(func() { w.arrive(write.ID, value) })
		}
	})
}

// answer notes an approval first, since the write may leave before Answer returns.
func (w *world) answer(n int, approve bool) {
	open, _ := w.Queue.Questions()
	if len(open) == 0 {
		return
	}
	q := open[n%len(open)]
	w.locked(func() {
		if approve && !w.broken && (!w.changed || q.Kind == approval.KindRequest) {
			w.kinds[q.ID] = q.Kind
			for _, f := range q.Fields {
				w.unspent[[2]string{q.ID, f.Value}] = f.Name == "amount"
			}
		}
	})
	_, _ = w.Queue.Answer(q.ID, approval.Answer{Approve: approve, By: "test"}) // It may be expiring.
}

// breakRecord hides the file, which the writer finds out as it would a full disk: when it next stores a line.
func (w *world) breakRecord(broken bool) {
	if broken == w.broken {
		return
	}
	from, to := w.RecordFile, w.RecordFile+".hidden"
	if !broken {
		from, to = to, from
	}
	if err := os.Rename(from, to); err != nil {
		w.t.Fatal(err)
	}
	w.locked(func() { w.broken = broken })
}

// arrive is the invariant: a write spends an approval that showed it, and both are in the signed record.
func (w *world) arrive(id uint64, amount string) {
	state := filepath.Dir(filepath.Dir(filepath.Dir(w.RecordFile)))
	report, err := records.Verify(state, "run")
	question, approved := "", map[any]bool{}
	err = errors.Join(err, records.Read(state, "run", func(e audit.Entry) error {
		if e.Type == "answer" {
			approved[e.Detail["id"]] = e.Detail["outcome"] == "approved"
		}
		if e.Seq <= report.Signed && e.Verdict == "allowed" && fmt.Sprint(e.Detail["request"]) == fmt.Sprint(id) && approved[e.Detail["question"]] {
			question = fmt.Sprint(e.Detail["question"])
		}
		return nil
	}))
	switch {
	case err != nil || question == "":
		w.problems = append(w.problems, fmt.Sprintf("write %d left with no signed line and answer: %v", id, err))
	case !w.unspent[[2]string{question, amount}]:
		w.problems = append(w.problems, fmt.Sprintf("write %d left on an approval that was spent, void or for something else", id))
	}
	delete(w.unspent, [2]string{question, amount})
	w.left[w.kinds[question]]++
}

func TestNoSequenceOfFaultsLetsAWriteOutUnapprovedTwiceOrUnrecorded(t *testing.T) {
	if unix.Access("/dev/shm", unix.W_OK) == nil {
		t.Setenv("TMPDIR", "/dev/shm") // Thousands of syncs would take a disk many seconds.
	}
	left := map[string]int{}
	anyMove := rapid.Custom(func(t *rapid.T) move {
		return move{rapid.SampledFrom(moveNames).Draw(t, "move"), rapid.IntRange(0, 3).Draw(t, "n")}
	})
	rapid.Check(t, func(rt *rapid.T) {
		script := rapid.SliceOfN(anyMove, 25, 40).Draw(rt, "moves")
		w := &world{tab: &guardtest.Tab{}, unspent: map[[2]string]bool{}, kinds: map[string]string{}, left: left}
		synctest.Test(t, func(t *testing.T) {
			w.t, w.Rig = t, guardtest.New(t, fmt.Sprintf("commits: {timeout: %s, hold: 100ms}", questionLasts))
			for _, m := range script {
				moves[m.Name](w, m.N)
				synctest.Wait()
				time.Sleep(2 * waiting.GatherFor)
				synctest.Wait()
			}
			w.Queue.Close()
			w.waits.Wait()
			_ = w.Record.Close() // It fails if the disk is left broken.
			time.Sleep(time.Hour)
		})
		if len(w.problems) > 0 {
			rt.Fatal(w.problems)
		}
	})
	if left[approval.KindPress] == 0 || left[approval.KindRequest] == 0 {
		t.Errorf("too few writes left to show anything: %v", left)
	}
	t.Log("writes that left:", left)
}
