package policy

import (
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"testing"
)

const (
	asPage      = "|Sec-Fetch-Dest: document|Sec-Fetch-Mode: navigate"
	asPlainPage = "|Upgrade-Insecure-Requests: 1"
	asSocket    = "|Upgrade: websocket"
)

func writing(t *testing.T, hosts ...string) *Policy {
	t.Helper()
	p, err := Build(Empty(Usual.Extras), Overrides{Write: hosts})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func wantError(t *testing.T, what string, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%s: got %v, want %q", what, err, want)
	}
}

func TestAnEntryWithASchemeOpensThatOriginAlone(t *testing.T) {
	origins := split("http://localhost:3000 ¦ https://localhost:3000 ¦ http://localhost:3001 ¦ http://localhost ¦ https://localhost ¦ http://localhost:443 ¦ " +
		"http://app.localhost:3000 ¦ http://127.0.0.1:3000 ¦ http://127.0.0.2:3000 ¦ http://[::1]:3000 ¦ http://[::1] ¦ https://10.0.0.5:8443 ¦ https://10.0.0.5 ¦ " +
		"http://intranet:8080 ¦ http://intranet ¦ https://intranet:8080 ¦ http://app.test ¦ https://app.test ¦ https://app.test:80")
	for _, declared := range origins {
		for _, typed := range []string{declared, declared + "/", " " + strings.ToUpper(declared) + " "} {
			inFile := mustParse(t, head+"hosts: {write: ["+Usual.Quoted(typed)+"]}")
			for _, p := range []*Policy{inFile, writing(t, typed)} {
				for _, visited := range origins {
					r := request("GET " + visited + "/")
					if open := p.JudgeRequest(r).Verdict == Allow; open != (visited == declared) || open != p.DeclaresOrigin(r.URL) {
						t.Errorf("with %q, %s is open: %v", typed, visited, open)
					}
				}
				expect(t, p, "ask unapproved_write write", "POST "+declared+"/save")
			}
		}
	}
	expect(t, writing(t, "http://[0:0::1]:80", "http://LocalHost.:3000"), "allow", "GET http://[::1]/", "GET http://localhost.:3000/")
}

func TestABadEntrysErrorHoldsTheWholeFix(t *testing.T) {
	for typed, want := range map[string]string{
		"localhost:3000": "write http://localhost:3000,", "localhost:3000/": "write http://localhost:3000,", "app.localhost:80": "write http://app.localhost,",
		"127.0.0.1:5173": "write http://127.0.0.1:5173,", "[::1]:3000": "write http://[::1]:3000,", "::1": "write http://[::1],", "10.0.0.5": "write http://10.0.0.5,",
		":3000": "write http://localhost:3000", "3000": "write http://localhost:3000", "http:/localhost:3000": `write "http://localhost:3000"`,
		"intranet:8080": "https://intranet:8080 or http://intranet:8080", "http://localhost:3000/app?x": "write http://localhost:3000",
		"http://ann:hunter2@localhost:3000": `"...@localhost:3000" is a URL, not a host; write http://localhost:3000`,
		"ws://localhost:3000":               "write http://localhost:3000", "http://0.0.0.0:8000": "write http://localhost:8000", "[::]:8000": "write http://localhost:8000",
		"http://127.1:3000": "usual form", "http://2130706433": "usual form", "http://[::ffff:127.0.0.1]": "usual form", "http://[fe80::1%25lo]": "usual form",
		"http://::1": "usual form", "http://[127.0.0.1]": "usual form", "http://224.0.0.1": "usual form", "10.0.0.0/8": "range",
		"http://localhost:0": "valid port", "http://127.0.0.1:65536": "valid port", "http://localhost:*": "valid port", "ftp://localhost": "scheme", "http://": "not a host",
		"http://*.app.test": "allow_wildcards",
	} {
		_, err := Build(Empty(Usual.Extras), Overrides{Write: []string{typed}})
		wantError(t, typed, err, want)
		_, err = parse("p.yaml", []byte(head+"hosts: {write: ["+Usual.Quoted(typed)+"]}"))
		wantError(t, typed, err, want)
	}
}

func TestTheFirstRefusalsFlagAndLineEachAdmitTheRequest(t *testing.T) {
	const declared = `"http://localhost:4000", "https://localhost:3000", app.test`
	for _, text := range []string{
		"GET http://localhost:3000/" + asPage, "POST http://localhost:3000/", "GET http://localhost/", "GET http://127.0.0.1:5173/", "GET http://[::1]:3000/",
		"GET http://intranet/", "GET http://intranet:8080/", "GET https://10.0.0.5:8443/", "GET https://localhost:8443/", "GET https://localhost/",
		"GET http://app.test:8080/", "GET https://app.test:8443/", "GET http://localhost:5000/" + asSocket,
	} {
		d := mustParse(t, head+"hosts: {write: ["+declared+"]}").JudgeRequest(request(text))
		flag, entry, _ := strings.Cut(strings.ReplaceAll(d.Flag, "'", ""), " ")
		byFlag, err := Build(Empty(Usual.Extras), map[string]Overrides{"--read": {Read: []string{entry}}, "--write": {Write: []string{entry}}}[flag])
		if d.Verdict != Refuse || err != nil {
			t.Fatalf("%s: %+v, %v", text, d, err)
		}
		for _, p := range []*Policy{byFlag, mustParse(t, head+d.Fix)} {
			if after := p.JudgeRequest(request(text)); after.Verdict == Refuse {
				t.Errorf("%s: after %q, %s", text, d.Flag, after.Message)
			}
		}
	}
	if d := writing(t, "app.test").JudgeRequest(request("GET http://169.254.169.254/")); d.Verdict != Refuse || d.Flag != "" {
		t.Errorf("a link-local address: %+v", d)
	}
}

func TestAnOriginAdmitsItsOwnAddressAndNoOther(t *testing.T) {
	const hosts = `hosts: {allow_ports: [8443], read: ["http://localhost:3000", "http://a.localhost:3000", "https://10.0.0.5:8443", "http://[::1]:5173",
  "http://intranet:8080", "localhost:8443"]}`
	strict, wide := mustParse(t, head+hosts), mustParse(t, head+hosts+"\nupstream: {allow_private: [10.0.0.0/8, 127.0.0.0/8]}")
	for dial, want := range map[string][2]bool{
		"http://localhost:3000 127.0.0.1:3000": {true, true}, "http://localhost:3000 [::1]:3000": {true, true}, "http://a.localhost:3000 127.0.0.1:3000": {true, true},
		"https://10.0.0.5:8443 10.0.0.5:8443": {true, true}, "http://[::1]:5173 [::1]:5173": {true, true},
		"http://localhost:3000 127.0.0.1:22": {false, true}, "http://localhost:3000 127.0.0.2:3000": {false, true}, "http://[::1]:5173 127.0.0.1:5173": {false, true},
		"https://10.0.0.5:8443 10.0.0.6:8443": {false, true}, "http://localhost:3001 127.0.0.1:3001": {false, true}, "https://localhost:8443 127.0.0.1:8443": {false, true},
		"http://intranet:8080 127.0.0.1:8080": {false, true}, "http://intranet:8080 10.0.0.5:8080": {false, true}, "http://intranet:8080 8.8.8.8:8080": {true, true},
		"http://a.localhost:3000 10.0.0.5:3000": {false, false}, "http://localhost:3000 8.8.8.8:3000": {false, false},
	} {
		origin, to, _ := strings.Cut(dial, " ")
		for i, p := range []*Policy{strict, wide} {
			if d := p.JudgeDial(request("GET "+origin).URL, netip.MustParseAddrPort(to)); (d.Verdict == Allow) != want[i] {
				t.Errorf("%s, with allow_private %v: %+v", dial, i == 1, d)
			}
		}
	}
}

func TestEveryKeyTakesAnOrigin(t *testing.T) {
	p := mustParse(t, head+`hosts:
  write: ["http://localhost:3000", "http://localhost:4000", "http://10.0.0.5:8080", "https://app.test:8443"]
  assets: ["http://cdn.test"]
  private: ["http://10.0.0.5:8080"]
queries: [{host: "http://localhost:3000/", path: /search}]
actions:
  - {name: save, verdict: allow, request: {host: "http://localhost:3000", path: /save}}
  - {name: secure, verdict: allow, request: {host: "app.test:8443", path: /save}}
  - {name: never, verdict: deny, request: {host: localhost, path: /reset}}
  - {name: wipe, verdict: deny, press: {host: "http://10.0.0.5:8080", name: Wipe}}
  - {name: next, verdict: allow, press: {host: "http://localhost:3000", name: Next}, request: {host: "http://localhost:3000", path: /step}}
credentials: [{secret: dev, host: "http://localhost:3000"}]
allow: {popups: ["http://localhost:3000"], downloads: ["http://10.0.0.5:8080"], permissions: [localhost]}`)
	expect(t, p, "allow", "POST http://localhost:3000/search", "GET http://cdn.test/a.js")
	expect(t, p, "allow write save", "POST http://localhost:3000/save")
	expect(t, p, "allow write secure", "POST https://app.test:8443/save")
	expect(t, p, "ask unapproved_write write", "POST http://localhost:4000/save", "POST http://localhost:4000/search")
	expect(t, p, "refuse denied_action never", "GET http://localhost:3000/reset", "GET http://localhost:4000/reset")
	expect(t, p, "refuse host_not_declared", "GET http://cdn.test/"+asPlainPage)
	at := func(address string) *url.URL { return request("GET " + address).URL }
	named, _ := p.RuleNames("next", request("POST http://localhost:3000/step"))
	equal(t, []bool{named, p.Private("10.0.0.5")}, []bool{true, true})
	equal(t, p.JudgePress(Press{URL: at("http://10.0.0.5:8080/"), Control: Control{Name: "Wipe"}}).Reason, ReasonDeniedAction)
	equal(t, p.JudgePress(Press{URL: at("http://localhost:3000/"), Control: Control{Name: "Next"}}).Rule, "next")
	equal(t, p.Credentials[0].Host, "http://localhost:3000")
	equal(t, []Verdict{
		p.JudgePopup(at("http://localhost:3000/")).Verdict, p.JudgeDownload(at("blob:http://10.0.0.5:8080/1")).Verdict, p.JudgePermission(at("http://localhost:4000")).Verdict,
		p.JudgePopup(at("http://localhost:4000/")).Verdict, p.JudgePermission(at("http://localhost:5000")).Verdict,
	}, []Verdict{Allow, Allow, Allow, Refuse, Refuse})

	suggested := p.JudgeRequest(request("POST http://10.0.0.5:8080/new")).Fix
	expect(t, mustParse(t, head+`hosts: {write: ["http://10.0.0.5:8080"]}`+"\n"+suggested), "allow write my_rule", "POST http://10.0.0.5:8080/new")
}

func TestWhatAnOriginMayNotBeUsedFor(t *testing.T) {
	const hosts = `hosts: {write: ["http://localhost:3000", "http://intranet:8080", "http://10.0.0.5"]}` + "\n"
	for more, want := range map[string]string{
		`credentials: [{secret: a, host: "http://intranet:8080"}]`: "anyone on the way",
		`credentials: [{secret: a, host: "http://10.0.0.5"}]`:      "anyone on the way",
		`credentials: [{secret: a, host: intranet}]`:               "anyone on the way",
		`credentials: [{secret: a, host: localhost}]`:              `write "http://localhost:3000"`,
		`allow: {popups: ["localhost:3000"]}`:                      "but http://localhost:3000 is",
		`allow: {popups: ["http://localhost:3001"]}`:               "not declared",
		`actions: [{name: a, verdict: deny, request: {path: /a}}]`: `host: "http://10.0.0.5"`,
		`agent: {ports: [3000]}`:                                   "around the gate",
		`agent: {hosts: ["tcp://127.0.0.2:3000"]}`:                 "around the gate",
		`agent: {hosts: ["tcp://10.0.0.5:80"]}`:                    "around the gate",
	} {
		_, err := parse("p.yaml", []byte(head+hosts+more))
		wantError(t, more, err, want)
	}
	_, err := Build(Empty(Usual.Extras), Overrides{Read: []string{"http://localhost:3000"}, Agent: AgentOverrides{Ports: []string{"3000"}}})
	wantError(t, "--agent-port", err, "around the gate")

	models := Models([]string{"OPENAI_BASE_URL=http://localhost:3000/v1", "OLLAMA_HOST=10.0.0.5"})
	p, err := Build(mustParse(t, head+hosts+"agent: {ports: [5432]}"), Overrides{Agent: AgentOverrides{Models: models}})
	equal(t, err, nil)
	equal(t, p.Agent.Endpoints, []Endpoint{Local(5432), {"10.0.0.5", 11434}})

	list, _ := ParseDenyList("deny", []byte("localhost"))
	p, _ = Build(Empty(Usual.Extras), Overrides{Read: []string{"http://127.0.0.1:3000", "http://[::1]:3000"}, Deny: []*DenyList{list}})
	expect(t, p, "refuse host_denied", "GET http://127.0.0.1:3000/", "GET http://[::1]:3000/")
}

func TestOnlyAServerOnThisMachineGetsItsSocketUnlisted(t *testing.T) {
	base := mustParse(t, head+`hosts: {write: ["http://intranet:8080"]}`)
	p, _ := Build(base, Overrides{Write: []string{"http://localhost:3000", "https://app.localhost"}})
	expect(t, p, "allow", "GET http://localhost:3000/"+asSocket, "GET https://app.localhost/"+asSocket)
	expect(t, p, "refuse websocket", "GET http://intranet:8080/"+asSocket)
	expect(t, p, "ask unapproved_write write", `MESSAGE http://localhost:3000/_next/webpack-hmr|>{"event":"ping"}`)
	equal(t, p.JudgeWebSocket(request("GET ws://localhost:3000/").URL).Verdict, Allow)
	equal(t, p.JudgeWebSocket(request("GET ws://localhost:3001/").URL).Flag, "--write http://localhost:3001")
	equal(t, len(base.Allow.WebSockets)+len(base.webSockets), 0)
}

func TestAHotReloadSocketsEventsAreOneOperation(t *testing.T) {
	const socket = "MESSAGE http://localhost:3000/_next/webpack-hmr|>"
	events := []string{socket + `{"event":"ping","tree":["",{"children":["a",{}]}],"appDirRoute":true}`, socket + `{"event":"client-success","clientId":7}`}
	var names []string
	for _, text := range events {
		names = append(names, request(text).Operations()[0].String())
	}
	equal(t, len(slices.Compact(names)), 1)
	p := mustParse(t, head+`hosts: {write: ["http://localhost:3000"]}`+"\n"+Empty(Usual.Extras).Suggest(request(events[0]).Operations()))
	expect(t, p, "allow write my_rule", events...)
	expect(t, p, "ask unapproved_write write", socket+`{"event":"order"}`, `MESSAGE http://localhost:3000/chat|>{"event":"ping"}`)
	equal(t, request(`MESSAGE http://localhost:3000/chat|>{"event":"ping"}`).Operations()[0].Picks(), "event=ping")
}
