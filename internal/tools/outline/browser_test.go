package outline

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
)

func TestMain(m *testing.M) { testenv.Main(m) }

type testSession struct{ *cdptest.Session }

func (s testSession) Call(_ context.Context, method string, params, result any) error {
	raw, err := s.Session.Call(method, params)
	if err != nil {
		return err
	}
	return json.Unmarshal(raw, result)
}

type testBrowser struct {
	client *cdptest.Client
	tab    *cdptest.Session
}

// startBrowser serves, under any name, the markup that an address gives as its query.
func startBrowser(t testing.TB) testBrowser {
	origin := testenv.NewOrigin(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_, _ = fmt.Fprint(w, "<!doctype html>", r.URL.Query().Get("html"))
	}))
	client := cdptest.StartPlain(t, testenv.Chromium(t), append(origin.ChromiumFlags(), "--site-per-process")...)
	return testBrowser{client, client.NewPage(t, "")}
}

type frameTree struct {
	Frame       struct{ ID, ParentID, URL string }
	ChildFrames []frameTree
}

func (b testBrowser) frames(t testing.TB) (frames []Frame) {
	sessions := []testSession{{b.tab}}
	var targets struct {
		TargetInfos []struct{ TargetID, Type string }
	}
	testenv.Check(t, json.Unmarshal(b.client.Must(t, "Target.getTargets", nil), &targets))
	for _, target := range targets.TargetInfos {
		if target.Type == "iframe" {
			sessions = append(sessions, testSession{b.client.Attach(t, target.TargetID)})
		}
	}
	for _, session := range sessions {
		var reply struct{ FrameTree frameTree }
		testenv.Check(t, session.Call(t.Context(), "Page.getFrameTree", nil, &reply))
		for trees := []frameTree{reply.FrameTree}; len(trees) > 0; trees = append(trees[1:], trees[0].ChildFrames...) {
			frames = append(frames, Frame{trees[0].Frame.ID, trees[0].Frame.ParentID, trees[0].Frame.URL, session})
		}
	}
	return frames
}

func (b testBrowser) read(t testing.TB, html string) *Outline {
	t.Helper()
	b.tab.Navigate(t, address("page.test", html))
	o, err := Read(t.Context(), b.frames(t), 1)
	testenv.Check(t, err)
	return o
}

func whole(o *Outline) string { return strings.Join(o.pages, "\n") }
