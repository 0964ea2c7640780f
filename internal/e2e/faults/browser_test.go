package faults

import (
	"encoding/json"
	"errors"
	"strings"
	"syscall"
	"testing"
	"time"

	"sallyport/audit"
	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
)

func (v *visit) awaitHangUp(t *testing.T) {
	t.Helper()
	select {
	case <-v.client.Done():
	case <-time.After(testenv.Patience):
		t.Error("the agent's connection stayed open")
	}
}

// Each hang takes 30 s of doing nothing, so both share one turn.
func TestHangs(t *testing.T) {
	t.Parallel()
	together(func() { t.Run("Chromium", chromiumHangs) }, func() { t.Run("renderer", rendererHangs) })
}

func chromiumHangs(t *testing.T) {
	s := openShop(t, shopOptions{})
	bystander := s.visit(t)
	c := s.stage(t)
	unanswered := c.request.newTab(t).send(t, byRequest, "")
	var family []int
	for _, v := range c.visits() {
		browser := v.browser(t)
		family = append(append(family, browser), testenv.Descendants(browser)...)
	}
	signal(syscall.SIGSTOP, family...)

	// More than the browser's pipe holds, so that the gate's write blocks too.
	raw, err := json.Marshal(cdptest.Params{
		"id": 2_000_000, "sessionId": c.idle.page.ID, "method": "Runtime.evaluate",
		"params": cdptest.Params{"expression": strings.Repeat(" ", 1<<20)},
	})
	testenv.Check(t, errors.Join(err, c.idle.client.SendRaw(raw)))

	// The gate has the whole request, and needs no browser to send what was shown.
	c.request.permit(t)
	s.origin.await(t, c.request.path)
	c.press.approveLate(t, "voided")
	for _, v := range c.visits() {
		v.ends(t, "browser_failed", "did not answer for 30s")
		v.awaitHangUp(t)
	}
	testenv.AwaitDeath(t, family...)
	unanswered.closes(t, "withdrawn")
	unanswered.approveLate(t, gone...)
	bystander.works(t, byPress) // It was as quiet for as long.
}

func rendererHangs(t *testing.T) {
	s := openShop(t, shopOptions{})
	c := s.stage(t)
	var stopped []int
	for _, v := range c.visits() {
		stopped = append(stopped, v.renderers(t)...)
	}
	signal(syscall.SIGSTOP, stopped...)

	c.request.permit(t)
	s.origin.await(t, c.request.path)
	unread := &write{visit: c.idle, kind: byPress}
	unread.click(t)
	c.press.approveLate(t, "voided")
	for _, w := range []*write{c.press, unread} {
		testenv.Contains(t, w.pressRefusal(t), "(page_changed)")
	}

	// The page that wakes must not act on the press, and a hung page ends no run.
	signal(syscall.SIGCONT, stopped...)
	c.press.send(t, byPress, "").succeeds(t)
	c.idle.send(t, byRule, "").succeeds(t)
}

func TestChromiumCrashes(t *testing.T) {
	t.Parallel()
	s := openShop(t, shopOptions{})
	c := s.stage(t)
	bystander := s.visit(t).send(t, byRequest, "")
	for _, v := range c.visits() {
		signal(syscall.SIGKILL, v.browser(t))
	}
	for _, v := range c.visits() {
		v.ends(t, "browser_failed", "browser ended")
		v.judged(t, "cut_short", "(browser_failed)")
		v.awaitHangUp(t)
	}
	for _, w := range c.held() {
		w.closes(t, "withdrawn")
		w.approveLate(t, gone...)
	}
	bystander.succeeds(t)
}

func TestARendererCrashes(t *testing.T) {
	t.Parallel()
	s := openShop(t, shopOptions{})
	c := s.stage(t)
	for _, v := range c.visits() {
		signal(syscall.SIGKILL, v.renderers(t)...)
	}
	for _, v := range c.visits() {
		v.line(t, "crash", func(e audit.Entry) bool { return strings.Contains(e.Message, "renderer of this page or frame crashed") })
	}
	for _, w := range c.held() {
		w.closes(t, "withdrawn")
		w.approveLate(t, gone...)
	}
	// A command that comes before the write's own line finds it still held, and is told of its loss.
	c.request.line(t, "lost write", func(e audit.Entry) bool { return e.Method == "POST" && e.Reason == "unanswered" })
	for i, v := range c.visits() { // The same tab serves again.
		v.page.Navigate(t, "https://shop.test/")
		v.send(t, ways[i], "").succeeds(t)
	}
}

func TestTheAgentVanishes(t *testing.T) {
	t.Parallel()
	s := openShop(t, shopOptions{})
	c := s.stage(t)
	bystander := s.visit(t).send(t, byPress, "")
	hasty := s.visit(t)
	stalled := hasty.send(t, byRule, "stall-after")
	s.origin.await(t, stalled.path)
	hasty.client.Close()
	var browsers []int
	for _, v := range c.visits() {
		browsers = append(browsers, v.browser(t))
		v.client.Close()
	}
	for _, v := range c.visits() {
		v.ends(t, "")
	}
	testenv.AwaitDeath(t, browsers...)
	c.idle.judged(t, "ok")
	hasty.judged(t, "unconfirmed", stalled.path)
	for _, w := range c.held() {
		w.closes(t, "withdrawn")
		w.approveLate(t, gone...)
	}
	bystander.succeeds(t)
}
