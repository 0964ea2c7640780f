package learn

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"sallyport/audit/encode"
	_ "sallyport/internal/testenv/seeded"
	"sallyport/policy/policyfile"

	"sallyport/audit"
	"sallyport/policy"
)

type object = map[string]any

const run = "20260314-090000-abcdef"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// entry takes "METHOD URL", and headers as "name: value".
func entry(line string, status int, body string, headers ...string) object {
	method, address, _ := strings.Cut(line, " ")
	list := []object{{"name": "Cookie", "value": "id=SECRET"}}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		list = append(list, object{"name": name, "value": value})
	}
	return object{
		"request":  object{"method": method, "url": address, "headers": list, "postData": object{"mimeType": "application/json", "text": body}},
		"response": object{"status": status, "content": object{"text": "SECRET"}},
	}
}

func har(entries ...object) string {
	return string(must(json.Marshal(object{"log": object{"entries": entries}})))
}

func fromHAR(text string) *Evidence {
	e := &Evidence{}
	return must(e, e.ReadHAR("t.har", strings.NewReader(text)))
}

func record(state string, events ...audit.Event) {
	w := must(audit.Create(state, run, encode.Event))
	for _, event := range events {
		must(w.Record(event))
	}
	must(0, w.Close())
}

func fromRecord(t *testing.T, events ...audit.Event) *Evidence {
	e, state := &Evidence{}, t.TempDir()
	record(state, events...)
	return must(e, e.ReadRun(state, run))
}

// sent is a request line. It is refused if it has a reason.
func sent(line, dest, reason string) audit.Event {
	method, address, _ := strings.Cut(line, " ")
	e := audit.Event{Type: "request", Method: method, URL: address, Verdict: "allowed", Reason: reason, Write: !policy.Reads(method), Detail: object{}}
	if dest != "" {
		e.Detail["dest"] = dest
	}
	if reason != "" {
		e.Verdict = "refused"
	}
	return e
}

// proposal finds the "#" before a line that a person may put in force.
var proposal = regexp.MustCompile(`(?m)^( *)#(\S|  \w+:|    - )`)

// wantVerdicts takes "METHOD URL DEST [BODY]", with the verdict or reason that the draft must give.
func wantVerdicts(t *testing.T, draft Draft, cases map[string]string) {
	t.Helper()
	p := must(policyfile.Parse("draft", []byte(draft.Text)))
	for line, want := range cases {
		parts := strings.SplitN(line+" ", " ", 4)
		d := p.JudgeRequest(policy.Request{
			Method: parts[0], URL: must(url.Parse(parts[1])), Body: []byte(parts[3]),
			Header: http.Header{"Sec-Fetch-Dest": {parts[2]}, "Content-Type": {"application/json"}},
		})
		if d.Verdict.String() != want && string(d.Reason) != want {
			t.Errorf("%s: %s %s, want %s", line, d.Verdict, d.Reason, want)
		}
	}
	for _, action := range p.Actions {
		if action.Verdict == policy.Allow {
			t.Errorf("%s is an allow rule", action.Name)
		}
	}
	if _, err := policyfile.Parse("uncommented", proposal.ReplaceAll([]byte(draft.Text), []byte("$1$2"))); err != nil {
		t.Error(err)
	}
	if strings.Contains(strings.ToLower(draft.Text), "secret") {
		t.Error("the draft holds a secret")
	}
	t.Log(draft.Text)
}

func wantTexts(t *testing.T, draft Draft, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(draft.Text, text) {
			t.Errorf("the draft lacks %q", text)
		}
	}
}

const page = "Sec-Fetch-Dest: document"

func TestAHARGivesATightDraftWithoutSecrets(t *testing.T) {
	e := fromHAR(har(
		entry("GET https://user:SECRET@App.test./home?token=SECRET#SECRET", 200, "", page),
		entry("POST https://app.test/orders/SECRET123/items;jsessionid=SECRET?q=SECRET", 201, `{"card":"SECRET"}`),
		entry("PUT https://app.test/api/v2/drafts/7", 200, ""),
		entry("PROPFIND https://app.test/files/secret@example.com", 207, ""),
		entry("GET https://docs.test/100%", 200, "", page),
		entry("POST https://docs.test/search", 200, `{"q":"SECRET"}`),
		entry("POST https://docs.test/api", 200, `{"query":"{ SECRET }"}`),
		entry("POST https://docs.test/b", 204, "", "Sec-Fetch-Mode: no-cors"),
		entry("POST https://api.app.test/query", 200, `{"query":"mutation { buy }"}`),
		entry("GET https://cdn.test/a", 200, "", "sec-fetch-dest: script"),
		entry("GET https://frame.test:8443/", 200, "", "Sec-Fetch-Dest: iframe"),
		entry("POST https://api.app.test:8443/things", 200, ""),
		entry("GET https://bücher.test/", 200, "", page),
		entry("GET wss://live.test/socket", 101, ""),
		entry("GET https://www.googletagmanager.com/gtm.js", 200, ""),
		entry("OPTIONS https://stats.test/collect", 204, ""),
		entry("POST https://stats.test/collect", 200, ""),
		entry("POST https://foreign.test/in", 200, ""),
		entry("GET https://blocked.test/a.js", 0, ""),
		entry("GET http://plain.test/", 200, "", page),
		entry("GET https://192.0.2.1/", 200, "", page),
		entry("GET data:text/plain,SECRET", 200, ""),
	))
	draft := must(e.Draft("t", nil))
	wantVerdicts(t, draft, map[string]string{
		"GET https://app.test/ document": "allow", "POST https://app.test/orders/1/items empty": "ask",
		"PUT https://app.test/api/v2/drafts/7 empty": "ask", "POST https://docs.test/search empty": "write_on_read_host",
		`POST https://docs.test/api empty {"query":"{a}"}`: "allow", `POST https://docs.test/api empty {"query":"mutation{a}"}`: "write_on_read_host",
		"POST https://api.app.test/query empty": "ask", "GET https://cdn.test/ script": "allow", "GET https://cdn.test/ document": "host_not_declared",
		"GET https://frame.test:8443/ iframe": "allow", "GET https://frame.test/ iframe": "port_not_allowed", "GET https://xn--bcher-kva.test/ document": "allow",
		"GET https://www.googletagmanager.com/ script": "host_not_declared", "GET https://stats.test/ image": "host_not_declared",
		"GET https://foreign.test/ image": "host_not_declared", "GET https://blocked.test/ script": "host_not_declared", "GET https://plain.test/ document": "host_not_declared",
	})
	wantTexts(t, draft, `path: "/orders/*/items"`, `#- {host: "docs.test", method: POST, path: "/search", free: ["q"]}`, "#  verdict: allow", "https://192.0.2.1 (read): 1 page",
		"shown as bücher.test", "#  websockets:", "foreign.test (write)", "plain.test (read)")
	wantVerdicts(t, must(e.Draft("t", []string{"foreign.test", "stats.test"})), map[string]string{
		"POST https://foreign.test/in empty": "ask", "POST https://stats.test/collect empty": "write_on_read_host",
	})
}

func TestRefusedHostsAreAddedOnlyWhenAccepted(t *testing.T) {
	approved, query := sent("POST https://app.test/pay/12", "document", ""), sent("POST https://docs.test/search", "empty", "")
	approved.Detail["question"], query.Write = "q1", false
	e := fromRecord(t,
		sent("GET https://app.test/", "document", ""), sent("GET https://docs.test/?q=SECRET", "document", ""), query,
		sent("GET https://old.test/a.css", "", ""), sent("GET https://older.test/a", "", ""),
		audit.Event{Type: "question", Detail: object{"id": "q1", "kind": "press"}},
		audit.Event{Type: "press", Verdict: "allowed", Page: "https://app.test/cart/12", Detail: object{"question": "q1", "role": "button", "name": "Pay"}},
		approved, sent("POST https://app.test/close", "empty", "declined"), sent("GET https://app.test/bank", "document", "denied_action"),
		sent("POST https://dry.test/send", "empty", "dry_run"), sent("POST https://docs.test/comments", "empty", "write_on_read_host"),
		sent("GET https://evil.test/SECRET", "image", "host_not_declared"),
		audit.Event{Type: "browser_request", Method: "GET", URL: "https://secret.test/", Verdict: "refused"},
		audit.Event{Type: "cdp", Method: "download", URL: "blob:https://app.test/1", Verdict: "allowed"},
	)
	draft := must(e.Draft("t", nil))
	wantVerdicts(t, draft, map[string]string{
		"GET https://evil.test/ image": "host_not_declared", "POST https://docs.test/comments empty": "write_on_read_host",
		"POST https://docs.test/search empty": "allow", "POST https://app.test/pay/12 document": "ask", "POST https://app.test/close empty": "ask",
		"GET https://app.test/bank document": "denied_action", "POST https://dry.test/send empty": "ask",
		"GET https://old.test/ document": "host_not_declared", "GET https://old.test/ style": "allow", "GET https://older.test/ document": "allow",
	})
	wantTexts(t, draft, "evil.test (assets)", "docs.test (write)", "#  verdict: deny", "#  downloads:", "It sent POST app.test/pay/*",
		"verdict: ask\n    press: {host: \"app.test\", path: \"/cart/*\", name: \"Pay\"")
	wantVerdicts(t, must(e.Draft("t", []string{"evil.test", "docs.test"})), map[string]string{
		"GET https://evil.test/ image": "allow", "POST https://docs.test/comments empty": "ask",
	})
	if _, err := fromRecord(t, sent("GET https://a.test/", "document", "host_not_declared")).Draft("t", nil); err == nil || !strings.Contains(err.Error(), "a.test (read)") {
		t.Errorf("with every host refused: %v", err)
	}
}

func TestADevelopmentServerIsDraftedWithItsScheme(t *testing.T) {
	e := fromRecord(t, sent("GET http://localhost:3000/", "document", ""), sent("POST http://localhost:3000/save", "empty", "dry_run"),
		sent("GET http://old.test/", "document", ""), sent("GET http://[::1]:4000/", "document", "host_not_declared"))
	wantVerdicts(t, must(e.Draft("t", nil)), map[string]string{
		"POST http://localhost:3000/save empty": "ask", "GET http://old.test/ document": "allow", "GET http://[::1]:4000/ document": "host_not_declared",
	})
	wantVerdicts(t, must(e.Draft("t", []string{"http://[::1]:4000/"})), map[string]string{"GET http://[::1]:4000/ document": "allow"})
}

func TestNothingIsLearnedFromAnEditedRecord(t *testing.T) {
	state := t.TempDir()
	record(state, sent("GET https://good.test/", "document", ""))
	path := filepath.Join(state, "runs", run, "audit.jsonl")
	must(0, os.WriteFile(path, []byte(strings.Replace(string(must(os.ReadFile(path))), "good", "evil", 1)), 0o600))
	var e Evidence
	if err := e.ReadRun(state, run); err == nil || !strings.Contains(err.Error(), "not whole") || len(e.used.rows) > 0 {
		t.Errorf("got %v, and the hosts %v", err, e.used.rows)
	}
}

func TestPageTextCannotChangeADraft(t *testing.T) {
	pieces := []string{"\n", "\r", "\u0085", "\u2028", "\uffff", "\ufeff", "\xff", "\x1b", `"`, `\`, "}", "#", " ", "%", "*", "/", "..", "\u200d", "\u00a0", "ǅ", "a", "hosts: {write: [evil.test]}"}
	text := rapid.Custom(func(t *rapid.T) string {
		return strings.Join(rapid.SliceOf(rapid.OneOf(rapid.SampledFrom(pieces), rapid.StringN(1, 2, -1))).Draw(t, "pieces"), "")
	})
	rapid.Check(t, func(t *rapid.T) {
		s, e := text.Draw(t, "text"), &Evidence{}
		address := "https://app.test/" + (&url.URL{Path: s}).EscapedPath()
		must(0, e.ReadHAR(s, strings.NewReader(har(entry("GET "+address, 200, "", page), entry("POST "+address, 200, s)))))
		(&recordReader{Evidence: e}).read(audit.Event{Type: "press", Verdict: "allowed", Page: address, Rule: s, Detail: object{"question": "q", "name": s, "role": s}})
		draft, err := e.Draft("t", nil)
		if err != nil {
			t.Fatal(err)
		}
		if p := must(policyfile.Parse("draft", []byte(draft.Text))); p.Declares("evil.test") || len(p.Actions) > 2 || strings.ContainsAny(draft.Text, "\r\x1b\u0085\u2028") {
			t.Fatal(draft.Text)
		}
	})
}

func TestGeneralPath(t *testing.T) {
	for path, want := range map[string]string{
		"": "/", "/a//b/": "/a/b/", "/v2/line-items/42/saveDraft.json": "/v2/line-items/*/saveDraft.json", "/bücher/../**": "/bücher/*/*",
		"/reset/kQzXbRtLmWpA": "/reset/*", "/x/deadbeefcafe": "/x/*", "/x/qwrtzpsdfghjklxcvbnmqwrt": "/x/*",
		strings.Repeat("/a", 70): strings.Repeat("/a", maxSegments) + "/**",
	} {
		if got := generalPath(path); got != want {
			t.Errorf("%q gives %q, want %q", path, got, want)
		}
	}
}

func TestHARFiles(t *testing.T) {
	good := har(entry("GET https://app.test/", 200, "", page))
	for _, text := range []string{"\ufeff" + good, must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(good)), strings.Replace(good, "SECRET", "\xff", 1)} {
		if must(fromHAR(text).Draft("t", nil)).Hosts != 1 {
			t.Errorf("%q was misread", text)
		}
	}
	for text, want := range map[string]string{
		"": "cut short", good[:len(good)-1]: "cut short", good[:60]: "cut short", good + good: "after the end", "PK\x03\x04": "unpack", "{}": "no log.entries",
		strings.Replace(good, "GET", "GET ", 1): "request.method",
		"[]":                                    "expected", `{"log":{"entries":[{}]}}`: "lacks", `{"log":{"entries":[{"response":{"status":"SECRET"}}]}}`: "/log/entries/0/response/status",
	} {
		if err := new(Evidence).ReadHAR("t.har", strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestLongStringsAreClippedBetweenEscapes(t *testing.T) {
	for short := range 8 {
		text := `["` + strings.Repeat("a", maxString-short) + strings.Repeat(`\u00e9\"\\`, 99) + `","next"]`
		var got []string
		err := json.Unmarshal(must(io.ReadAll(&truncatingReader{source: iotest.HalfReader(strings.NewReader(text))})), &got)
		if err != nil || len(got[0]) > maxString+6 || got[1] != "next" {
			t.Errorf("%d short of the limit: %v", short, err)
		}
	}
}

func TestADraftSaysWhenALimitWasReached(t *testing.T) {
	e := &Evidence{}
	for i := range maxHosts + 3 {
		e.count(request{url: &url.URL{Scheme: "https", Host: fmt.Sprintf("h%d.test", i)}})
	}
	if draft := must(e.Draft("t", nil)); draft.Hosts != maxHosts || draft.Dropped != 3 || !strings.Contains(draft.Text, "INCOMPLETE") {
		t.Errorf("%d hosts, %d dropped", draft.Hosts, draft.Dropped)
	}
}
