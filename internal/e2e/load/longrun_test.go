package load

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"sallyport/audit"
	"sallyport/audit/records"
	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
)

func requestsInOneRun(s *service, size int) {
	s.oneRunReads(size, func(_ string, page *cdptest.Session) {
		s.steadily("request", size, func(from, to int) { s.read(page, from, to) })
	})
}

func directRequestsInOneRun(s *service, size int) {
	if os.Geteuid() != 0 {
		s.t.Skip("only root may enter a box's network")
	}
	s.oneRunReads(size, func(run string, _ *cdptest.Session) {
		read, leave := s.directReader(run)
		defer leave()
		s.steadily("request", size, read)
	})
}

// oneRunReads wants the level back while the run still lasts, and every read at the site and in the record.
func (s *service) oneRunReads(size int, read func(run string, page *cdptest.Session)) {
	client, page := s.open()
	run, before := s.operator.Runs()[0].ID, s.steadyLevel(1)
	read(run, page)
	s.returnsTo(before, 1)
	s.closeBrowser(client)
	s.wantReads(size)
	s.awaitRuns(0)
	s.checkRecordOfReads(run, size)
}

// checkRecordOfReads wants one line for each read and one for its response, in a record that verifies.
func (s *service) checkRecordOfReads(run string, size int) {
	lines, answered, recorded := 0, 0, make([]int, size)
	waiting := map[any]bool{}
	testenv.Check(s.t, records.Read(s.StateDir, run, func(e audit.Entry) error {
		lines++
		if number, isRead := strings.CutPrefix(e.URL, home+"item?n="); isRead && e.Verdict == "allowed" {
			n, err := strconv.Atoi(number)
			recorded[n]++
			waiting[e.Detail["request"]] = true
			return err
		}
		if e.Type == "response" && e.Status == 200 && waiting[e.Detail["request"]] {
			delete(waiting, e.Detail["request"])
			answered++
		}
		return nil
	}))
	for n, times := range recorded {
		if times != 1 {
			s.t.Fatalf("read %d is in the record %d times", n, times)
		}
	}
	if answered != size {
		s.t.Errorf("the record has %d of %d responses", answered, size)
	}
	verified := runCommand(s.t, s.StateDir, "audit", "verify", run)
	testenv.Contains(s.t, verified.output, fmt.Sprintf("whole, %d lines; the run ended in order\n", lines))
	s.t.Logf("audit verify took %.2f s and %.1f MB for %d lines", verified.took.Seconds(), verified.peak/megabyte, lines)
}

// tabsInOneRun has a new client open a tab in a context of its own, navigate twice, type, and leave.
func tabsInOneRun(s *service, size int) {
	t, address := s.t, s.NewAddress(s.t)
	first := cdptest.Dial(t, address)
	s.runs++
	visit := func(i int) {
		client := cdptest.Dial(t, address)
		defer client.Close()
		context := cdptest.Field(client.Must(t, "Target.createBrowserContext", cdptest.Params{"disposeOnDetach": true}), "browserContextId")
		created := client.Must(t, "Target.createTarget", cdptest.Params{"url": "about:blank", "browserContextId": context})
		page := client.Attach(t, cdptest.Field(created, "targetId"))
		page.Must(t, "Page.enable", nil)
		page.Must(t, "Page.setLifecycleEventsEnabled", cdptest.Params{"enabled": true})
		page.Navigate(t, fmt.Sprintf("%slist/%d", home, i))
		page.Navigate(t, fmt.Sprintf("%sdetail/%d", home, i))
		page.Eval(t, `document.forms[0].note.focus()`)
		page.Must(t, "Input.insertText", cdptest.Params{"text": "a note"})
		s.read(page, i, i+1)
	}
	visit(size)
	before := s.steadyLevel(1)
	s.steadily("tab", size, each(visit))
	s.returnsTo(before, 1)
	s.closeBrowser(first)
	s.wantReads(size + 1)
}
