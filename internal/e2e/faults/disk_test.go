package faults

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/coder/websocket"

	"sallyport/audit"
	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
)

// fill takes every free block of the small disk. It may be called again, as a run frees a block now and then.
func fill(t *testing.T, ballast string) {
	t.Helper()
	file, err := os.OpenFile(ballast, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	testenv.Check(t, err)
	defer func() { _ = file.Close() }()
	for written := 0; err == nil && written < 2048; written++ { // Twice the disk, should it be another.
		_, err = file.Write(make([]byte, 4096))
	}
	if !errors.Is(err, syscall.ENOSPC) {
		t.Fatal("the disk did not fill:", err)
	}
}

func TestTheDiskFills(t *testing.T) {
	t.Parallel()
	disk := os.Getenv(diskVariable)
	state, ballast := filepath.Join(disk, "state"), filepath.Join(disk, "ballast")
	t.Cleanup(func() { _, _ = os.RemoveAll(state), os.Remove(ballast) })
	s := openShop(t, shopOptions{state: state})
	c := s.stage(t)
	outlasting, stopped := s.visit(t).send(t, byRequest, ""), s.visit(t)
	stopped.send(t, byRequest, "").succeeds(t)

	var spareTabs []*cdptest.Session
	for _, v := range []*visit{c.press.visit, c.request.visit, stopped} {
		spareTabs = append(spareTabs, v.client.NewPage(t, ""))
	}
	fill(t, ballast)
	for _, tab := range spareTabs { // A record goes on until its last block is full. This line, allowed or not, is longer than one.
		_, _ = tab.Call("Page.navigate", cdptest.Params{"url": "https://shop.test/" + strings.Repeat("a/", 2100)})
	}

	full := func() {
		t.Helper()
		// A run that is keeping a picture holds a block, which it may be about to free.
		testenv.Eventually(t, "a write is refused for want of room", func() bool {
			fill(t, ballast)
			return c.idle.start(t, byRule, "").outcome(t) == "not_recorded"
		})
		fill(t, ballast)
	}
	for _, w := range c.held() {
		full()
		w.approveLate(t, "could not be recorded")
		testenv.Contains(t, w.outcome(t), "not_recorded")
	}
	full()
	for _, kind := range ways {
		w := c.idle.start(t, kind, "")
		w.forbid(w.path)
		testenv.Contains(t, w.outcome(t), "not_recorded")
	}
	long := c.idle.page.Eval(t, `fetch("/order/long", {method: "POST", body: "x".repeat(1e5)}).then(r => r.text())`)
	testenv.Contains(t, fmt.Sprint(long), "no space left")

	ctx, cancel := context.WithTimeout(t.Context(), testenv.Patience)
	defer cancel()
	if _, _, err := websocket.Dial(ctx, s.NewAddress(t), nil); err == nil {
		t.Error("a run started with no record")
	}
	s.WaitLog(t, "cannot start the run's record")
	_, err := s.Try("stop", stopped.run)
	testenv.Contains(t, fmt.Sprint(err), "browsers are closed", "(not_recorded)")
	s.WaitLog(t, "the record of run "+stopped.run+" may lack lines")

	testenv.Check(t, os.Remove(ballast))
	for i, v := range c.visits() {
		v.line(t, "note of what failed", func(e audit.Entry) bool { return e.Type == "commit_failed" })
		v.works(t, ways[i])
	}
	outlasting.succeeds(t)
	s.visit(t).send(t, byRule, "").succeeds(t)
}
