package console

import (
	"fmt"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"sallyport/audit"
	"sallyport/internal/answer/control"
	"sallyport/internal/gate/approval"
	"sallyport/internal/testenv"
)

func TestEveryRouteIsGuarded(t *testing.T) {
	f := newFixture(t)
	q, _ := f.ask(png)
	_, err := f.record(liveID).Commit(audit.Event{Type: "question", Detail: map[string]any{"id": q.ID}})
	testenv.Check(t, err)
	_, body := approve(q)
	approver, viewer, other := f.as(ana, false), f.as(ana, true), newFixture(t).as(ana, false)
	const agentToken = "the-agents-token-0123456789"
	for _, r := range f.routes() {
		route := r.method + " " + strings.NewReplacer("{id}", q.ID, "{run}", liveID, "{name}", "1.jpg").Replace(r.path)
		approver.and("Host", "rebound.test").want("bad_host", route, body)
		approver.and("Host", "127.0.0.1.rebound.test:9224").want("bad_host", route, body)
		approver.and("Sec-Fetch-Site", "cross-site").want("cross_site", route, body)
		approver.and("Sec-Fetch-Site", "same-site").want("cross_site", route, body) // another port of this host
		if r.method != "GET" {
			approver.and("Origin", "http://127.0.0.1:1").want("cross_site", route, body)
		}
		if route == "POST /session" {
			continue
		}
		for _, stranger := range []caller{
			f.with(), f.with(approver.headers[:2]...), f.with(approver.headers[2:]...), f.with(other.headers...),
			approver.and(viewer.headers[:2]...), f.with("X-Forwarded-Email", "ana"),
			f.with("Authorization", "Bearer "+agentToken, tokenHeader, agentToken, "Cookie", f.cookieName+"="+agentToken),
		} {
			stranger.want("no_session", route, body)
		}
		switch {
		case r.method != "GET" && r.audience != anySession:
			viewer.want("viewer", route, body)
		case strings.HasSuffix(r.path, "{name}"):
			viewer.want("no_picture", route, "")
		case r.method == "GET":
			viewer.want("", route, "")
		}
	}
	f.with().want("no_session", "GET /later", "")
	approver.want("no_route", "GET /later", "")
	f.untouched(1)
	route, _ := approve(q)
	approver.and("Sec-Fetch-Site", "same-origin", "Host", "localhost:1").want("", route, body)
	if f.cookieName == other.cookieName {
		t.Error("two consoles share a cookie")
	}
}

func TestThePageNeedsNoSessionAndHoldsNoData(t *testing.T) {
	f := newFixture(t)
	for path, want := range map[string]string{
		"/": "text/html", "/sign-in": "text/html", "/runs/x": "text/html", "/questions/x": "text/html", "/assets/main.js": "text/javascript",
		"/assets/index.html": "application/json", "/assets/web.go": "application/json", "/assets/": "application/json", "/json/version": "application/json",
	} {
		response := f.with().send("GET", path, "")
		testenv.Check(t, response.Body.Close())
		testenv.Contains(t, response.Header.Get("Content-Type"), want)
		testenv.Contains(t, response.Header.Get("Content-Security-Policy"), "default-src 'none'", "frame-ancestors 'none'", "require-trusted-types-for")
	}
}

func TestALinkWorksOnceAndBriefly(t *testing.T) {
	f := newFixture(t)
	code := f.code(ana, false)
	var entered atomic.Int32
	var racing sync.WaitGroup
	for range 8 {
		racing.Go(func() {
			response := f.with().send("POST", apiPrefix+"/session", code)
			if _ = response.Body.Close(); response.StatusCode == 200 {
				entered.Add(1)
			}
		})
	}
	if racing.Wait(); entered.Load() != 1 {
		t.Errorf("%d signed in with one link", entered.Load())
	}
	f.with().want("bad_code", "POST /session", code)
	f.with().want("no_session", "POST /session", "{}")
	f.with().want("bad_code", "POST /session", `{"code":"`+f.as(ana, false).headers[3]+`"}`)

	brief := newFixture(t, func(s *Server) { s.codes.life = time.Nanosecond })
	brief.with().want("bad_code", "POST /session", brief.code(ana, false))
}

func TestStreamsEndWithTheirSession(t *testing.T) {
	f := newFixture(t)
	c := f.as(ana, true)
	live := c.follow("/runs/" + liveID + "/live")
	c.want("", "DELETE /session", "")
	if got := live(); got != "" {
		t.Errorf("after sign-out: %s", got)
	}
	c.want("no_session", "GET /session", "")

	c = newFixture(t, func(s *Server) { s.sessions.life = time.Second }).as(ana, true)
	for next := c.follow("/events"); next() != ""; {
		continue
	}
	c.want("no_session", "GET /session", "")
}

func TestSessionsAndStreamsAreBounded(t *testing.T) {
	f := newFixture(t)
	bystander, first := f.as(starter, true), f.as(ana, true)
	for range maxStreamsEach {
		first.follow("/events")
	}
	first.want("too_many", "GET /runs/"+liveID+"/live", "")
	bystander.want("", "GET /events", "")
	for range maxLoginsEach {
		f.as(ana, true)
	}
	first.want("no_session", "GET /session", "")
	bystander.want("", "GET /session", "")

	f.codes.all = map[digest]*login{}
	for i := range maxLogins {
		f.codes.all[digestOf(fmt.Sprint(i))] = &login{grant: grant{role: roleViewer}, valid: t.Context(), expires: time.Now().Add(time.Hour)}
	}
	if _, err := f.Link(ana, true); err == nil {
		t.Error("links are not bounded")
	}
	f.as(ana, false)
}

func TestOnlyTheTrustedProxyNamesAPerson(t *testing.T) {
	f := newFixture(t)
	proxy := Proxy{
		From: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}, Secret: "the-proxys-secret", IdentityHeader: "X-Email", GroupsHeader: "X-Groups",
		Approvers: Members{[]string{"ana@corp.test", "sam@corp.test"}, []string{"finance"}}, Viewers: Members{Groups: []string{"support"}},
	}
	f.Trust(&proxy)
	q, result := f.ask(png)
	route, body := approve(q)
	via := func(name, groups string) caller {
		return f.with(secretHeader, proxy.Secret, "X-Email", name, "X-Groups", groups)
	}

	f.with("X-Email", "ana@corp.test").want("bad_proxy", "POST /session", "{}")
	via("ana@corp.test", "").and(secretHeader, "guess").want("bad_proxy", "POST /session", "{}")
	via("", "finance").want("bad_proxy", "POST /session", "{}")
	via("root (uid 0)", "finance").want("bad_proxy", "POST /session", "{}")
	via("eve@corp.test", "finance-interns, other").want("not_admitted", "POST /session", "{}")
	via("ana@corp.test", "").want("no_session", "GET /questions", "")
	via("vic@corp.test", "other, support").enter("{}").want("viewer", route, body)
	via("sam@corp.test", "").enter("{}").want("self_approval", route, body)
	via("ana@corp.test", "").enter("{}").and("X-Email", "sam@corp.test").want("no_session", route, body)
	via("bo@corp.test", "finance").enter("{}").and("X-Groups", "support").want("no_session", route, body)
	f.with(via("ana@corp.test", "").enter("{}").headers[6:]...).want("no_session", route, body)

	signedOn := via("bo@corp.test", "support,finance").enter("{}")
	elsewhere := proxy
	elsewhere.From = []netip.Prefix{netip.MustParsePrefix("127.0.0.2/32")}
	f.Trust(&elsewhere)
	signedOn.want("bad_proxy", route, body)
	f.untouched(1)
	f.Trust(&proxy)
	signedOn.want("", route, body)
	testenv.Contains(t, (<-result).Answer.By, "bo@corp.test", "single sign-on")
}

func TestTheStarterIsBarred(t *testing.T) {
	f := newFixture(t)
	q, result := f.ask(png)
	route, body := approve(q)
	c := f.as(starter, false)
	testenv.Contains(t, c.want("", "GET /questions", ""), `"barred":"You started`)
	testenv.Contains(t, f.as(ana, false).want("", "GET /questions", ""), `"barred":""`)
	c.want("self_approval", route, body)
	c.want("self_approval", "POST /runs/"+liveID+"/takeover", "")
	f.untouched(1)
	c.want("", route, strings.Replace(body, "true", "false", 1))
	if got := <-result; got.Outcome != approval.Declined {
		t.Errorf("%+v", got)
	}
}

func TestTheStarterIsBarredOnTheSocketToo(t *testing.T) {
	f := newFixture(t)
	client := control.Client{State: f.state, Warn: func(err error) { t.Error(err) }}
	links, err := client.Links(t.Context(), false)
	testenv.Check(t, err)
	_, code, _ := strings.Cut(links[0].URL, "#")
	me := f.codes.find(code).person
	defer f.socket.Add(control.Run{ID: liveID, Caller: fmt.Sprint("uid ", me.UID), BarStarter: true, Queue: f.queue})()
	f.ask(png)
	open, err := client.Questions(t.Context())
	testenv.Check(t, err)
	_, err = open[0].Answer(t.Context(), control.Answer{Approve: true})
	testenv.Contains(t, fmt.Sprint(err), "self_approval")
	f.untouched(1)
}
