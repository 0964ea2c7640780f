package operate

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
)

// send does not wait, and returns a function that waits for the reply.
func send(page *cdptest.Session, method string, params cdptest.Params) func() error {
	reply := make(chan error, 1)
	go func() {
		_, err := page.Call(method, params)
		reply <- err
	}()
	return func() error { return <-reply }
}

func TestOperatingAService(t *testing.T) {
	s := newShop(t, testenv.HeadlessShell(t))
	s.policy += "\ncommits: {hold: 200ms}\n" // Each pause below is longer.
	s.start(t)
	address := s.serve.NewAddress(t)
	client := cdptest.Dial(t, address)
	page := client.NewPage(t, "https://shop.test/")
	run := s.Runs()[0].ID
	_, otherPage, other := s.visit(t)
	me := fmt.Sprint("uid ", os.Getuid())

	t.Run("runs are listed and named by a unique prefix", func(t *testing.T) {
		if runs := s.Runs(); len(runs) != 2 || runs[0].Policy != "shop" || runs[0].Mode != "serve" || runs[0].State != "running" ||
			runs[0].Started.IsZero() || runs[0].StartedBy == "" {
			t.Errorf("runs %+v", runs)
		}
		_, err := s.Try("stop", run[:2])
		contains(t, err, "2 live runs start with")
		contains(t, s.Resume(run[:len(run)-1]), "is running")
	})

	t.Run("a pause holds commands in order and drops stale acts", func(t *testing.T) {
		page.Eval(t, `item.focus(); window.seen = ""; `+ticking)
		contains(t, s.Pause(run), "is paused by", me)
		for i := range 50 {
			raw, err := json.Marshal(map[string]any{
				"id": 1_000_000 + i, "sessionId": page.ID, "method": "Runtime.evaluate",
				"params": map[string]any{"expression": fmt.Sprintf(`seen += "%d,"`, i)},
			})
			testenv.Check(t, err)
			testenv.Check(t, client.SendRaw(raw))
		}
		entered := send(page, "Input.dispatchKeyEvent", cdptest.Params{"type": "keyDown", "key": "Enter", "text": "\r"})
		fetched := send(page, "Runtime.evaluate", cdptest.Params{"expression": `fetch("/stale")`})
		opened := send(cdptest.Dial(t, address).On(""), "Target.createTarget", cdptest.Params{"url": "https://shop.test/newcomer"})
		otherPage.Navigate(t, "https://shop.test/unaffected")
		s.ticks(t, 10)
		s.arrived(t, "/stale", 0)
		s.arrived(t, "/newcomer", 0)

		s.Resume(run)
		contains(t, entered(), "(paused)")
		contains(t, fetched(), "(paused)")
		testenv.Check(t, opened())
		s.await(t, "/newcomer")
		var inOrder strings.Builder
		for i := range 50 {
			fmt.Fprintf(&inOrder, "%d,", i)
		}
		if got := page.Eval(t, `seen + item.value`); got != inOrder.String()+"tea" {
			t.Errorf("the page has %v", got)
		}
		page.Eval(t, `fetch("/fresh").then(() => {})`)
		s.arrived(t, "/fresh", 1)
		s.arrived(t, "/order", 0)
		s.arrived(t, "/stale", 0)
	})

	t.Run("a press that is being judged is held too", func(t *testing.T) {
		page.Eval(t, `onmousedown = () => { new Image().src = "/pressed" }
			setTimeout(() => { const busy = new XMLHttpRequest; busy.open("GET", "/slow", false); busy.send() })`)
		s.await(t, "/slow")
		press := cdptest.Mouse("mousePressed", 300, 300)
		const id = 2_000_000
		raw, err := json.Marshal(cdptest.Params{"id": id, "sessionId": page.ID, "method": "Input.dispatchMouseEvent", "params": press})
		testenv.Check(t, errors.Join(err, client.SendRaw(raw)))
		client.Must(t, "Browser.getVersion", nil) // The gate takes commands in order, so it has the press.
		s.Pause(run)
		close(s.answerSlow)
		s.ticks(t, 10)
		s.Resume(run)
		reply, err := client.Wait(func(m cdptest.Message) bool { return m.ID == id })
		testenv.Check(t, err)
		contains(t, reply.Error, "(paused)")
		s.arrived(t, "/pressed", 0)
		page.Must(t, "Input.dispatchMouseEvent", press)
		s.await(t, "/pressed")
	})

	t.Run("nothing is approved during a pause", func(t *testing.T) {
		q := s.order(t, page)
		s.Pause(run)
		if got := s.Runs()[0]; got.State != "paused" || got.Questions != 1 {
			t.Errorf("run %+v", got)
		}
		_, err := s.Try("approve", q.ID)
		contains(t, err, "(paused)")
		s.ticks(t, 3)
		s.arrived(t, "/order", 0)
		s.Resume(run)
		s.Approve(q.ID)
		s.await(t, "/order")
		contains(t, s.serve.Stderr(), "question "+q.ID+": request on shop.test")
		if strings.Contains(s.serve.Stderr(), "darjeeling") {
			t.Error("the log has a field's value")
		}
	})

	t.Run("stop withdraws questions and ends one run", func(t *testing.T) {
		page.Eval(t, `onpagehide = () => { new Image().src = "/farewell" }`)
		q := s.order(t, page)
		s.Pause(run)
		contains(t, s.Stop(run), "was stopped by", me)
		if runs := s.Runs(); len(runs) != 1 || runs[0].ID != other || len(s.Questions()) != 0 {
			t.Errorf("runs %+v", runs)
		}
		if _, err := s.Try("approve", q.ID); err == nil {
			t.Error("a withdrawn question was approved")
		}
		<-client.Done()
		s.serve.WaitRecord(t, func(l cdptest.Line) bool {
			return l.Type == "run_end" && l.Reason == "stopped" && strings.Contains(l.Message, me)
		})
		record, err := os.ReadFile(filepath.Join(s.serve.StateDir, "runs", run, "audit.jsonl"))
		testenv.Check(t, err)
		contains(t, string(record), "with sallyport pause", "with sallyport resume", `"withdrawn"`, `"browser_end"`)
		if all := s.Runs("--all"); len(all) != 2 || all[0].State != "ended" || all[0].Reason != "stopped" || all[0].Policy != "shop" {
			t.Errorf("all runs %+v", all)
		}
		s.arrived(t, "/order", 1)
		s.arrived(t, "/farewell", 0)
	})

	t.Run("approved writes end with stop", func(t *testing.T) {
		otherPage.Eval(t, `onpagehide = () => navigator.sendBeacon("/again")
			void (async () => { for (;;) await fetch("/again", {method: "POST"}) })()`)
		s.Approve(s.Await(nil).ID, "--endpoint")
		s.await(t, "/again")
		s.Stop(other)
		before := len(s.origin.Arrivals())
		s.serve.Stop(t)
		if late := s.origin.Arrivals()[before:]; len(late) > 0 {
			t.Errorf("after stop: %+v", late)
		}
	})
}

// BenchmarkStop times the command, from its start to its exit, on a run with an open question.
func BenchmarkStop(b *testing.B) {
	for _, page := range []struct{ name, script string }{{"idle", "0"}, {"spinning", "setTimeout(() => { for (;;); })"}} {
		b.Run(page.name, func(b *testing.B) {
			s := servedShop(b, testenv.Chromium(b))
			for b.Loop() {
				b.StopTimer()
				_, tab, run := s.visit(b)
				s.order(b, tab)
				tab.Eval(b, page.script)
				b.StartTimer()
				s.Stop(run)
			}
		})
	}
}
