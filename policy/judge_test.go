package policy

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

// request reads "METHOD URL|Header: value|...|>body".
func request(text string) Request {
	text, body, _ := strings.Cut(text, "|>")
	lines := strings.Split(text, "|")
	method, address, _ := strings.Cut(lines[0], " ")
	u, err := url.Parse(address)
	if err != nil {
		panic(err)
	}
	r := Request{Method: method, URL: u, Header: http.Header{}, Body: []byte(body)}
	for _, line := range lines[1:] {
		name, value, _ := strings.Cut(line, ": ")
		r.Header.Add(name, value)
	}
	return r
}

// outcome judges as the gate does: the body is there only when asked for.
func outcome(p *Policy, text string) string {
	r := request(text)
	if !p.NeedsBody(Request{Method: r.Method, URL: r.URL, Header: r.Header}) {
		r.Body = nil
	}
	d := p.JudgeRequest(r)
	write := map[bool]string{true: "write"}[d.Write]
	return strings.Join(strings.Fields(fmt.Sprint(d.Verdict, " ", d.Reason, " ", write, " ", d.Rule)), " ")
}

func expect(t *testing.T, p *Policy, want string, requests ...string) {
	t.Helper()
	for _, text := range requests {
		if got := outcome(p, text); got != want {
			t.Errorf("%.200q: got %q, want %q", text, got, want)
		}
	}
}

const (
	refusedWrite = "refuse write_on_read_host write"
	askedWrite   = "ask unapproved_write write"
	asForm       = "|Content-Type: application/x-www-form-urlencoded"
)

func TestOnlyDeclaredHostsOverHTTPS(t *testing.T) {
	p := mustParse(t, fullText(t))
	expect(t, p, "allow", "GET https://docs.test/", "HEAD https://DOCS.test.:443", "OPTIONS https://a.b.wiki.test/",
		"GET https://alt.test:8443/", "GET https://xn--bcher-kva.test/", "GET https://cdn.test/|Sec-Fetch-Dest: script",
		"GET https://docs.test/|Sec-Fetch-Dest: document")
	expect(t, p, "refuse host_not_declared", "GET https://evil.test/", "GET https://x.docs.test/", "GET https://wiki.test/",
		"GET https://xwiki.test/", "GET https://docs.test@evil.test/", "GET https://127.0.0.1/", "GET https://[::1]/",
		"GET https://*.wiki.test/", "GET https://model.test/", "GET https:docs.test", "GET http://evil.test/",
		"GET https://cdn.test/|Sec-Fetch-Dest: document", "GET https://cdn.test/|Sec-Fetch-Dest: iframe",
		"GET https://cdn.test/|Sec-Fetch-Dest: empty|Sec-Fetch-Mode: navigate")
	expect(t, p, "refuse port_not_allowed", "GET https://docs.test:8443/", "GET https://alt.test/")
	expect(t, p, "refuse not_https", "GET http://docs.test/", "GET http://docs.test:443/")
	expect(t, p, "refuse scheme", "GET ftp://docs.test/", "GET file:///etc/passwd")
	expect(t, p, "refuse bad_request", "CONNECT https://app.test/", "G\x1bT https://app.test/")
	expect(t, &Policy{}, "refuse host_not_declared", "GET https://docs.test/")
}

func TestWildcardStopsAtAPublicSuffix(t *testing.T) {
	p := mustParse(t, head+`hosts: {read: ["*.amazonaws.com"], allow_wildcards: true}`)
	equal(t, p.Declares("sts.amazonaws.com"), true)
	equal(t, p.Declares("anyones-bucket.s3.amazonaws.com"), false)
}

func TestReadHostsTakeNoWrites(t *testing.T) {
	p := mustParse(t, fullText(t))
	multipart := func(name string) string {
		return "|Content-Type: multipart/form-data; boundary=b|>--b\r\nContent-Disposition: form-data; name=\"" + name + "\"\r\n\r\nPUT\r\n--b--\r\n"
	}
	const search = "POST https://docs.test/search"
	expect(t, p, "allow", search+"?q=payment_method", search+asForm+"|>q=_method", search+multipart("q"), search+"|Content-Type: application/json|>{}")
	expect(t, p, refusedWrite, "POST https://docs.test/", "DELETE https://cdn.test/", "get https://docs.test/", "PUT https://docs.test/search",
		"GET https://docs.test/|X-HTTP-Method-Override: DELETE", "GET https://docs.test/|X_Method_Override: PUT", "GET https://docs.test/|X-HTTP-Method: ",
		"GET https://docs.test/?_method=DELETE", "GET https://docs.test/?a=%zz;%5FMethod=x", "GET https://docs.test/?.method=PUT",
		search+"?_method=PUT", search+asForm+"|>q=1&_method=PUT", search+"|>_method=PUT", search+multipart("_method"),
		search+asForm+"|Content-Encoding: gzip|>x", search+asForm+"|Content-Length: 99", search+asForm+"|>"+strings.Repeat("x", MaxQueryBody+1),
		search+"/../delete", search+";x", "POST https://docs.test/Search", search+"|X-Original-URL: /delete")
}

func TestPrefetchesAndUpgrades(t *testing.T) {
	p := mustParse(t, fullText(t))
	expect(t, p, "refuse prefetch", "GET https://docs.test/|Sec-Purpose: prefetch;prerender")
	expect(t, p, "allow", "GET https://docs.test/|Purpose: prefetch", "GET https://docs.test/|X-Sec-Purpose: prefetch", "GET https://docs.test/|Sec_Purpose: prefetch")
	expect(t, p, askedWrite, "GET https://app.test/items/7/delete|Purpose: prefetch|Sec-Fetch-Dest: empty")
	expect(t, p, "allow", "GET https://app.test/|Upgrade: WebSocket", "GET https://docs.test/|Upgrade-Insecure-Requests: 1")
	expect(t, p, "refuse websocket", "GET https://docs.test/|Upgrade: websocket", "GET https://app.test/|Upgrade: h2c", "GET https://app.test/|Upgrade: websocket|Upgrade: h2c")
	expect(t, p, "refuse denied_action bank", "GET https://app.test/settings/bank|Upgrade: websocket")
}

func TestOnlyProvableGraphQLQueriesRead(t *testing.T) {
	p := mustParse(t, fullText(t))
	const (
		post     = "POST https://docs.test/graphql|Content-Type: application/json|>"
		get      = "GET https://docs.test/graphql"
		endpoint = "POST https://docs.test/graphql"
	)
	persisted := fmt.Sprintf(`"extensions":{"persistedQuery":{"version":1,"sha256Hash":"%x"}}`, sha256.Sum256([]byte("{a}")))
	expect(t, p, "allow", post+`{"query":"{a}"}`, post+`[{"query":"{a}"},{"query":"query B{mutation}","operationName":"B"}]`,
		post+`{"query":"# mutation\n{a(b:\"mutation\"){...F}} fragment F on T{c}","variables":{"id":1},"operationName":null}`,
		post+`{"query":"{a}",`+persisted+`}`, endpoint+"?op=A|Content-Type: application/graphql; charset=UTF-8|>{a}",
		endpoint+asForm+"|>query=%7Ba%7D", get, get+"?query=%7Ba%7D&variables=%7B%7D")
	expect(t, p, refusedWrite, post, post+"[]", post+"null", post+`{"query":"mutation{a}"}`, post+`{"query":"subscription{a}"}`,
		post+`{"query":"#\r\u006dutation{a}"}`, post+`[{"query":"{a}"},{"query":"mutation{a}"}]`, post+`[{"query":"{a}"},null]`,
		post+`{"query":"mutation M{a} query Q{a}","operationName":"Q"}`, post+`{"query":"query Q{a}","operationName":"Stored"}`,
		post+`{"query":"mutation{a}","query":"{a}"}`, post+`{"query":"{a}","Query":"mutation{a}"}`, post+`{"query":"{a}"}{"query":"mutation{a}"}`,
		post+`{`+persisted+`}`, post+`{"query":"{b}",`+persisted+`}`, post+`{"query":"{a}","documentId":"1"}`, post+`{"query":"{a"}`,
		post+`{"query":"`+strings.Repeat("{a", 100_000)+strings.Repeat("}", 100_000)+`"}`,
		endpoint+`?query=mutation%7Ba%7D|Content-Type: application/json|>{"query":"{a}"}`,
		endpoint+`|Content-Type: application/json|Content-Encoding: br|>{"query":"{a}"}`, endpoint+`|Content-Type: text/plain|>{"query":"{a}"}`,
		endpoint+`|Content-Type: application/json; charset=utf-7|>{"query":"{a}"}`, endpoint+"|Content-Type: application/graphql|>mutation{a}",
		get+"?query=mutation%7Ba%7D", get+"/?query=mutation%7Ba%7D", get+"?query=%7Ba%7D&query=mutation%7Ba%7D", get+"?doc_id=1",
		get+"?query=%7Ba%7D&Query=mutation%7Ba%7D", get+"?query=%7Ba%7D;query=mutation%7Ba%7D", "GET https://docs.test//GraphQL?query=mutation%7Ba%7D")
	expect(t, p, askedWrite, `POST https://app.test/graphql|Content-Type: application/json|>{"query":"mutation{a}"}`)
}

func TestRulesAndModes(t *testing.T) {
	text := fullText(t)
	build := func(text string, o Overrides) *Policy {
		p, err := Build(mustParse(t, text), o)
		if err != nil {
			t.Fatal(err)
		}
		return p
	}
	lenient := strings.Replace(text, "mode: ask", "mode: allow", 1)
	policies := []*Policy{build(text, Overrides{}), build(lenient, Overrides{}), build(lenient, Overrides{DryRun: true}), build(lenient, Overrides{ReadOnly: true})}
	const dry, saved, denied = "refuse dry_run write", "allow write save_draft", "refuse denied_action bank"
	for line, wants := range map[string][4]string{
		"GET https://app.test/api/drafts/final":  {"allow", "allow", "allow", "allow"},
		"POST https://docs.test/search":          {"allow", "allow", "allow", "allow"},
		"POST https://app.test/other":            {askedWrite, "allow write", dry, dry},
		"POST https://app.test/api/send":         {askedWrite, "allow write", dry, dry},
		"POST https://app.test/api/drafts/7":     {saved, saved, saved, dry},
		"POST https://app.test/api/drafts/final": {askedWrite + " final_draft", askedWrite + " final_draft", dry + " final_draft", dry},
		"HEAD https://app.test/logout":           {askedWrite + " sign_out", askedWrite + " sign_out", dry + " sign_out", dry},
		"GET https://app.test/settings/bank":     {denied, denied, denied, denied},
	} {
		for i, p := range policies {
			expect(t, p, wants[i], line)
		}
	}
}

func TestDenyFiresForAnyMethod(t *testing.T) {
	p := mustParse(t, twoHosts+"actions: [{name: r, verdict: deny, press: {name: Pay}, request: {method: POST, path: /pay}}]")
	expect(t, p, "refuse denied_action r", "GET https://app.test/pay")
	expect(t, p, "allow", "GET https://docs.test/pay")
	equal(t, len(p.Warnings), 1)
	p = mustParse(t, head+"hosts: {read: [a.test, b.test]}\nactions: [{name: r, verdict: deny, request: {path: /pay}}]")
	expect(t, p, "refuse denied_action r", "GET https://a.test/pay", "GET https://b.test/pay")
}

func TestSpellingCannotDodgeADeny(t *testing.T) {
	p := mustParse(t, fullText(t))
	for _, path := range strings.Fields(`/settings/bank/ /settings/bank/a/b /SETTINGS/Bank /%73ettings/bank /%2573ettings/bank /settings%2Fbank
		/settings%252fbank //settings///bank /x/../settings/./bank /settings/x/%2e%2e/bank /settings\bank /settings%5Cbank /settings;a=b/bank;c
		/x/..;/settings/bank /settings/bank%00.png /settings/bank. /settings/bank%20 /settings/bank%3Fx /settings/bank/../../x /ｓettings／bank
		/%25u0073ettings/bank /settings%c0%afbank /;x/settings/bank /%25252525252525252573ettings/bank /settings/ban%E2%84%AA`) {
		expect(t, p, "refuse denied_action bank", "GET https://app.test"+path)
	}
	for _, path := range strings.Fields(`/ /settings /settings/banking /help/settings/bank /settings/x/bank /files/a%2Fb /a//b /help/a;b/settings/bank`) {
		expect(t, p, "allow", "GET https://app.test"+path)
	}
}

func TestSpellingCannotStretchAnAllow(t *testing.T) {
	p := mustParse(t, fullText(t))
	const drafts = "POST https://app.test/api/drafts"
	expect(t, p, "allow write save_draft", drafts+"/7?x=1", drafts+"/a%20b", drafts+"/草稿", drafts+"/7"+asForm+"|>a=1")
	for _, rest := range strings.Fields(`/ /7/send /.. /%2e%2e /..%2Fsend /7%2Fsend /7%252Fsend /7\send /;x /%2F /%20 /7;x=%2Fsend /7%00 /7／send /7%2Fsend^ /7?_method=DELETE`) {
		if got := outcome(p, drafts+rest); !strings.HasPrefix(got, askedWrite) {
			t.Errorf("%s: %s", rest, got)
		}
	}
	expect(t, p, askedWrite, "DELETE https://app.test/api/drafts/7", "POST https://app.test/API/drafts/7", "POST https://app.test/%2561pi/drafts/7",
		drafts+"/7|X-HTTP-Method-Override: DELETE", drafts+"/7"+asForm+"|>_method=delete")
	expect(t, p, askedWrite+" final_draft", drafts+"/FINAL", drafts+"/final.", drafts+"/%66inal")
}

func TestAllowLists(t *testing.T) {
	p := mustParse(t, fullText(t))
	for _, c := range []struct {
		judge            func(*url.URL) Decision
		reason           Reason
		allowed, refused string
	}{
		{p.JudgeWebSocket, ReasonWebSocket, "wss://app.test/s https://APP.test:443", "ws://app.test wss://docs.test wss://app.test:8443 wss://evil.test"},
		{p.JudgePopup, ReasonPopup, "https://docs.test/", "https://app.test http://docs.test about:blank"},
		{p.JudgeDownload, ReasonDownload, "https://cdn.test/f blob:https://cdn.test/1", "blob:https://docs.test/1 blob:null/1 data:,x"},
		{p.JudgePermission, ReasonPermission, "https://app.test", "https://docs.test https://127.0.0.1"},
	} {
		for _, address := range strings.Fields(c.allowed) {
			equal(t, c.judge(request("GET "+address).URL), Decision{Verdict: Allow})
		}
		for _, address := range strings.Fields(c.refused) {
			if d := c.judge(request("GET " + address).URL); d.Verdict != Refuse || d.Reason != c.reason || d.Fix == "" {
				t.Errorf("%s: %+v", address, d)
			}
		}
		equal(t, c.judge(nil).Verdict, Refuse)
	}
}

func TestPrivateAddresses(t *testing.T) {
	closed, open := mustParse(t, twoHosts), mustParse(t, fullText(t))
	check := func(p *Policy, want Verdict, addresses string) {
		for _, address := range strings.Fields(addresses) {
			if d := p.JudgeAddress(netip.MustParseAddr(address)); d.Verdict != want {
				t.Errorf("%s: %+v", address, d)
			}
		}
	}
	check(closed, Refuse, `127.0.0.1 10.20.0.1 172.16.0.1 192.168.0.1 169.254.1.1 0.0.0.0 0.1.2.3 224.0.0.1 255.255.255.255 100.64.0.1 198.18.0.1
		:: ::1 fe80::1%lo fd00::1 fec0::1 ff0e::1 ::ffff:127.0.0.1 ::10.0.0.1 ::ffff:0:a00:1 64:ff9b::10.0.0.1 64:ff9b:1::1 2002:7f00:1::
		2001:0:cb00:7101::f5ff:fffe 2001:0:a00:1::34ff:8efe`)
	check(closed, Allow, "203.0.113.1 172.32.0.1 100.128.0.1 2001:db8::1 ::ffff:203.0.113.1 64:ff9b::203.0.113.1 2002:cb00:7101::")
	check(open, Allow, "10.20.3.4 ::ffff:10.20.3.4 127.0.0.1")
	check(open, Refuse, "10.21.0.1 127.0.0.2 ::1")
	equal(t, open.JudgeAddress(netip.Addr{}).Verdict, Refuse)
}

func TestTheFixAdmitsTheRequest(t *testing.T) {
	for _, line := range []string{
		"GET https://New.test/", "GET https://null/", "GET https://new.test:8443/", "GET https://docs.test:8443/", "POST https://docs.test/",
		"GET https://cdn.test/|Sec-Fetch-Dest: document", "GET https://new.test/|Sec-Fetch-Dest: image", "PUT https://app.test/a%20b/?x=1",
		"POST https://app.test/a?_method=delete", "GET https://docs.test/|Upgrade: websocket",
	} {
		base := mustParse(t, twoHosts)
		before := base.JudgeRequest(request(line))
		var merged map[string]any
		for _, text := range []string{twoHosts, before.Fix} {
			if err := yaml.Unmarshal([]byte(text), &merged); err != nil {
				t.Fatalf("%s: %v", text, err)
			}
		}
		text, err := yaml.Marshal(merged)
		if err != nil {
			t.Fatal(err)
		}
		if after := mustParse(t, string(text)).JudgeRequest(request(line)); before.Verdict == Allow || after.Verdict == Refuse || after.Reason == before.Reason {
			t.Errorf("%s: %+v, then %+v", line, before, after)
		}
	}
	p := mustParse(t, twoHosts)
	equal(t, p.JudgeRequest(request("GET https://New.test./")).Flag, "--read new.test")
	equal(t, p.JudgeRequest(request("GET https://new.test/|Sec-Fetch-Dest: image")).Flag, "--assets new.test")
	equal(t, p.JudgeRequest(request("GET https://a;b$(c).test/")).Flag, "")
}
