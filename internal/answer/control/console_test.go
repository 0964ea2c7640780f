package control

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
)

func TestViewersGetAViewersLinkAndNothingElse(t *testing.T) {
	const approvers, viewers, agents = 70, 71, 72
	s, _ := serve(t, t.TempDir(), "run")
	s.approvers = []uint32{approvers}
	s.console.Store(&consoleOffer{viewers: []uint32{viewers}, newLink: func(p Person, viewer bool) (string, error) {
		return fmt.Sprint(p.UID, " ", viewer), nil
	}})
	uid := os.Geteuid() + 1
	call := func(group uint32, method, route, body string) *httptest.ResponseRecorder {
		w, ctx := httptest.NewRecorder(), context.WithValue(t.Context(), peerKey{}, &peer{uid: uid, groups: []uint32{group}})
		s.http.Handler.ServeHTTP(w, httptest.NewRequestWithContext(ctx, method, version+route, strings.NewReader(body)))
		return w
	}
	for _, c := range []struct {
		group      uint32
		body, want string
	}{
		{approvers, "{}", fmt.Sprint(uid, " false")}, {approvers, `{"viewer":true}`, fmt.Sprint(uid, " true")},
		{viewers, `{"viewer":false}`, fmt.Sprint(uid, " true")}, {agents, `{"viewer":true}`, "not_admitted"},
	} {
		if got := call(c.group, "POST", "/console", c.body).Body.String(); !strings.Contains(got, c.want) {
			t.Errorf("%+v: %s", c, got)
		}
	}
	for _, route := range []string{"GET /questions", "GET /runs", "GET /questions/x/picture", "POST /questions/x/answer", "POST /runs/run/stop", "POST /runs/run/pause"} {
		method, path, _ := strings.Cut(route, " ")
		if got := call(viewers, method, path, "{}").Code; got != http.StatusForbidden {
			t.Errorf("%s: %d", route, got)
		}
	}
}
