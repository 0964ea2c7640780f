package mcp

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
)

const sessionless = "2026-07-28"

func (s *shop) deleteSession(t *testing.T, token, query string) int {
	t.Helper()
	r, err := http.NewRequestWithContext(t.Context(), http.MethodDelete, s.URL+"/mcp"+query, nil)
	testenv.Check(t, err)
	response, err := bearer(token).RoundTrip(r)
	testenv.Check(t, err)
	testenv.Check(t, response.Body.Close())
	return response.StatusCode
}

func TestWithoutSessionsABrowserBelongsToOneTokensClient(t *testing.T) {
	s := newShop(t, "--max-runs", "1")
	mine, other, home := s.token(t, "mine", "author"), s.token(t, "other", "author"), Args{"url": shopURL}
	c := s.connectAs(t, mine, "test", "", sessionless)
	tools, err := c.ListTools(t.Context(), nil)
	testenv.Check(t, err)
	if version := c.InitializeResult().ProtocolVersion; version != sessionless || c.ID() != "" || tools.CacheScope != "private" {
		t.Fatalf("version %s, session %q, and a %s list of tools", version, c.ID(), tools.CacheScope)
	}
	pay := Args{"ref": c.Must(t, "browser_open", home).Ref(t, "Pay now")}

	// Each of these would need a second browser, for which there is no slot.
	for _, stranger := range []*Client{
		s.connectAs(t, other, "test", "", sessionless), s.connectAs(t, mine, "second", "", sessionless),
		s.connectAs(t, mine, "test", "?session=second", sessionless), s.connect(t, mine),
	} {
		testenv.Contains(t, stranger.Refused(t, "limit", "browser_read", nil).Text, "busy")
	}
	s.deleteSession(t, other, "")
	s.deleteSession(t, mine, "?session=second")
	// Names that were left without a word give way to new ones, and the one with a browser stays.
	for i := range 70 {
		s.connectAs(t, mine, "test", fmt.Sprint("?session=", i), sessionless)
	}
	if status := s.deleteSession(t, mine, "?session=0"); status != http.StatusNotFound {
		t.Errorf("the oldest name is still there: %d", status)
	}

	// A call that is given up leaves its question to the next, even on a new connection.
	ctx, giveUp := context.WithCancel(t.Context())
	first := c.Start(ctx, "browser_click", pay)
	question := s.person.Await(nil)
	giveUp()
	<-first
	c = s.connectAs(t, mine, "test", "", sessionless)
	retry := c.Start(t.Context(), "browser_click", pay)
	testenv.Eventually(t, "the retry's turn", func() bool { return strings.Contains(strings.Join(c.Progress.All(), " "), question.ID) })
	s.wantWrites(t, "/pay", 0)
	s.person.Approve(question.ID)
	testenv.Contains(t, (<-retry).Worked(t).Text, "Paid in full")
	s.wantWrites(t, "/pay", 1)

	// A stop holds until the client connects again.
	_, err = s.person.Try("stop", s.person.Runs()[0].ID)
	testenv.Check(t, err)
	testenv.Eventually(t, "the run's end", func() bool { return len(s.person.Runs()) == 0 })
	c.Refused(t, "stopped", "browser_open", home)
	s.connectAs(t, mine, "test", "", sessionless).Must(t, "browser_open", home)

	if status := s.deleteSession(t, mine, ""); status != http.StatusNoContent {
		t.Errorf("DELETE gave %d", status)
	}
	s.connectAs(t, other, "test", "", sessionless).Must(t, "browser_open", home)
	s.tokenCommand(t, "revoke", "other")
	s.WaitRecord(t, func(l cdptest.Line) bool { return l.Type == "run_end" && strings.Contains(l.Raw, "revoked") })
}
