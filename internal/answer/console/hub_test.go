package console

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"testing"
	"time"

	"sallyport/internal/answer/hub"
	"sallyport/internal/answer/liveinput"
	"sallyport/internal/gate/approval"
	"sallyport/internal/service/token"
	"sallyport/internal/testenv"
)

const hubSecret = "the-secret-of-the-hub-0123456789"

func trustingHub(s *Server) { s.TrustHub(hubSecret) }

// newHubFixture has a console, and none of a fixture's runs.
func newHubFixture(t *testing.T, servers ...string) *fixture {
	config := hub.Config{Interval: 10 * time.Millisecond, Report: func(hub.State) {}}
	for _, server := range servers {
		address, err := hub.ParseAddress(server, false)
		testenv.Check(t, err)
		config.Servers = append(config.Servers, address)
	}
	listener := httptest.NewUnstartedServer(nil)
	s, err := NewHub(hub.Start(t.Context(), config, hub.Trust{Secret: hubSecret}), t.TempDir(), &url.URL{Scheme: "http", Host: listener.Listener.Addr().String()})
	testenv.Check(t, err)
	listener.Config.Handler = s
	listener.Start()
	t.Cleanup(listener.Close)
	return &fixture{Server: s, t: t, url: listener.URL}
}

func (f *fixture) bearing(t token.Token) caller {
	secret, err := token.Create(f.state, t)
	testenv.Check(f.t, err)
	return f.with("Authorization", "Bearer "+secret)
}

func (f *fixture) holder(name, role string) caller {
	return f.bearing(token.Token{Name: name, Role: role})
}

// linked is a new session of a token's holder.
func (c caller) linked(body string) caller {
	var minted struct{ Code string }
	testenv.Check(c.t, json.Unmarshal([]byte(c.want("", "POST /links", body)), &minted))
	return c.with().enter(`{"code":"` + minted.Code + `"}`)
}

func claim(secret, name, role string) []string {
	return []string{hub.SecretHeader, secret, "Sallyport-Hub-Caller", url.Values{"name": {name}, "means": {"somehow"}, "role": {role}}.Encode()}
}

func TestAServerBelievesOnlyItsHub(t *testing.T) {
	f, hubless := newFixture(t, trustingHub), newFixture(t, func(s *Server) { s.TrustHub("") })
	q, result := f.ask("")
	route, body := approve(q)
	for _, r := range f.routes() {
		route := r.method + " " + strings.NewReplacer("{id}", q.ID, "{run}", liveID, "{name}", "1.jpg").Replace(r.path)
		f.with(claim(hubSecret+"x", "ana", "approver")...).want("bad_hub", route, body)
		f.with(claim("", "ana", "approver")...).want("bad_hub", route, body)
		hubless.with(claim("", "ana", "approver")...).want("bad_hub", route, body)
	}
	f.with(claim("", "ana", "approver")[2:]...).want("no_session", route, body)
	f.with(claim(hubSecret, "ana", "viewer")...).want("viewer", route, body)
	f.with(claim(hubSecret, "sam@example.com", "approver")...).want("self_approval", route, body)
	for _, bad := range [][2]string{{"", "approver"}, {"ana (uid 1001)", "approver"}, {"ana\nroot", "approver"}, {"ana", "owner"}} {
		f.with(claim(hubSecret, bad[0], bad[1])...).want("bad_request", route, body)
	}
	f.holder("ana", token.Approver).want("bad_token", route, body)
	f.untouched(1)
	f.with(claim(hubSecret, "ana", "approver")...).and("Host", "pods.test").want("", route, body)
	if by := (<-result).Answer.By; by != "ana somehow" {
		t.Errorf("answered by %q", by)
	}
}

func TestAHubAnswersInTheNameOfTheTokensHolder(t *testing.T) {
	f := newFixture(t, trustingHub)
	h := newHubFixture(t, f.url)
	q, result := f.ask(png)
	route, body := approve(q)
	approver, viewer := h.holder("ana", token.Approver), h.holder("vic", token.Viewer)
	for _, r := range []string{route, "GET /events", "GET /questions", "GET /runs", "GET /runs/" + liveID, "DELETE /runs/" + liveID + "/later", "POST /links"} {
		h.with().want("no_session", r, body)
		h.with("Authorization", "Bearer "+hubSecret).want("no_session", r, body)
		h.with("Authorization", "Bearer "+token.PersonalPrefix+"guess").want("bad_token", r, body)
		h.with(claim(hubSecret, "ana", "approver")...).want("bad_hub", r, body)
	}
	h.bearing(token.Token{Name: "old", Role: token.Approver, Expires: time.Now().Add(-time.Second)}).want("bad_token", route, body)
	h.bearing(token.Token{Name: "agent", Role: token.Author, Policy: "shop"}).want("no_session", route, body)
	viewer.want("viewer", route, body)
	viewer.linked(`{}`).want("viewer", route, body)
	approver.linked(`{"viewer":true}`).want("viewer", route, body)
	approver.linked(`{}`).want("token_needed", "POST /links", `{}`)
	sam := h.holder("sam", token.Approver)
	sam.want("self_approval", route, body)
	sam.and(claim("", "ana", "approver")[2:]...).want("self_approval", route, body)
	testenv.Contains(t, sam.follow("/events")(), "You started this run")
	f.untouched(1)

	testenv.Contains(t, viewer.want("", "GET /questions", ""), q.ID, `"server":"`+strings.TrimPrefix(f.url, "http://"))
	testenv.Contains(t, viewer.want("", "GET /questions/"+q.ID+"/picture", ""), png)
	approver.want("", route, body)
	if by := (<-result).Answer.By; !strings.HasPrefix(by, "ana with personal token ") {
		t.Errorf("answered by %q", by)
	}
	approver.want("no_question", route, body)
	approver.want("no_run", "GET /runs/other/timeline", "")
	approver.want("bad_request", "GET /runs?limit=0", "")
}

func TestAHubAnswersInTheNameThatItsProxyGives(t *testing.T) {
	f := newFixture(t, trustingHub)
	h := newHubFixture(t, f.url)
	h.Trust(&Proxy{
		From: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}, Secret: "the-proxys", IdentityHeader: "X-Email",
		Approvers: Members{Identities: []string{"zoë&role=x@example.com", "sam@example.com"}},
	})
	q, result := f.ask(png)
	route, body := approve(q)
	h.with("X-Email", "sam@example.com").want("bad_proxy", route, body)
	h.with(secretHeader, "the-proxys", "X-Email", "sam@example.com").enter(`{}`).want("self_approval", route, body)
	f.untouched(1)
	h.with(secretHeader, "the-proxys", "X-Email", "zoë&role=x@example.com", "Authorization", "Bearer of-the-proxy").enter(`{}`).want("", route, body)
	if by := (<-result).Answer.By; by != "zoë&role=x@example.com in the console, by single sign-on" {
		t.Errorf("answered by %q", by)
	}
}

func TestARevokedTokenEndsItsSessionsAndStreams(t *testing.T) {
	h := newHubFixture(t, newFixture(t, trustingHub).url)
	holder := h.holder("ana", token.Approver)
	idle, watching := holder.linked(`{}`), holder.linked(`{}`)
	next := watching.follow("/events")
	testenv.Contains(t, next(), liveID)
	testenv.Check(t, token.Revoke(h.state, "ana"))
	h.holder("ana", token.Approver).want("", "GET /runs", "")
	holder.want("bad_token", "GET /runs", "")
	idle.want("no_session", "GET /runs", "")
	for event := next(); event != ""; event = next() {
		testenv.Contains(t, event, liveID)
	}
}

func TestATakeOverThroughAHubBelongsToOneSession(t *testing.T) {
	f := newFixture(t, trustingHub)
	holder := newHubFixture(t, f.url).holder("ana", token.Approver)
	driving, other := holder.linked(`{}`), holder.linked(`{}`)
	var session struct{ Person string }
	testenv.Check(t, json.Unmarshal([]byte(driving.want("", "GET /session", "")), &session))
	testenv.Contains(t, driving.want("", "POST /runs/"+liveID+"/takeover", ""), `"by":"`+session.Person+`"`)
	const input, events = "POST /runs/" + liveID + "/input", `{"events":[{"type":"back"}]}`
	other.want("not_taken_over", input, events)
	driving.want("", input, events)
	next := driving.follow("/runs/" + liveID + "/live")
	f.fake.frames <- liveinput.Frame{Title: "the frame"}
	for event := next(); !strings.Contains(event, "the frame"); event = next() {
		if event == "" {
			t.Fatal("the live picture ended without its frame")
		}
	}
}

// A server may be a later version, or in other hands.
func TestAHubPassesOnNewRoutesAndNothingOfASession(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.Header().Set("Set-Cookie", "planted=1")
		w.Header().Set("Content-Security-Policy", "default-src *")
		_ = json.NewEncoder(w).Encode(map[string]any{"name": "hub", "id": "r", "saw": fmt.Sprint(r.Method, " ", r.URL, " ", string(body)), "headers": r.Header})
	}))
	t.Cleanup(server.Close)
	holder := newHubFixture(t, server.URL).holder("ana", token.Approver)
	for _, c := range []caller{holder, holder.linked(`{}`)} {
		response := c.send("DELETE", apiPrefix+"/runs/r/later/a%2Fb?c=d", "body")
		saw, _ := io.ReadAll(response.Body)
		testenv.Check(t, response.Body.Close())
		testenv.Contains(t, string(saw), "DELETE /api/v1/runs/r/later/a%2Fb?c=d body")
		for i := 1; i < len(c.headers); i += 2 {
			if strings.Contains(string(saw), c.headers[i]) {
				t.Errorf("the server was sent the person's %s", c.headers[i-1])
			}
		}
		if len(response.Cookies()) > 0 {
			t.Error("the server set a cookie of the hub's")
		}
	}
}

func TestAVersionTellsTwoRunsQuestionsApart(t *testing.T) {
	f := newFixture(t)
	q, _ := f.ask(png)
	route, _ := approve(q)
	_, body := approve(approval.Question{Version: strings.Replace(q.Version, liveID, "another-run", 1)})
	f.as(ana, false).want("page_changed", route, body)
	f.untouched(1)
}
