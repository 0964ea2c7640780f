package policy

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"go.yaml.in/yaml/v3"
)

const (
	head     = "version: 1\nname: t\n"
	twoHosts = head + "hosts: {read: [docs.test], write: [app.test], assets: [cdn.test]}\n"
)

func fullText(t testing.TB) string {
	t.Helper()
	data, err := os.ReadFile("testdata/full.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func mustParse(t testing.TB, text string) *Policy {
	t.Helper()
	p, err := parse("conf/p.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestEveryKeyIsKept(t *testing.T) {
	p := mustParse(t, fullText(t))
	equal(t, p.Name, "expenses")
	equal(t, p.Commits, Commits{Mode: ModeAsk, Timeout: 4 * time.Minute, Hold: 2 * time.Second, HoldSet: true, SelfApproval: true})
	equal(t, p.Actions[1].Request, &RequestMatch{Host: "app.test", Methods: []string{"POST"}, Path: "/api/send"})
	equal(t, p.Actions[1].Press, &PressMatch{Host: "app.test", Role: "button", Names: []string{"Save draft", "保存草稿"}, Path: "/expenses/new"})
	equal(t, p.Actions[2], Action{Name: "submit_expense", Verdict: Ask,
		Press: &PressMatch{"app.test", "button", []string{"Submit"}, "", []string{"Approver"}, []string{"Change account"}, []string{"valid", "uploaded"}},
		Facts: map[string]string{"total": "#total", "approver": "[data-testid=approver]"}})
	equal(t, p.Credentials, []Credential{{Secret: "expense", Host: "app.test"}})
	equal(t, p.Allow, Allowances{[]string{"docs.test"}, []string{"app.test"}, []string{"cdn.test"}, []string{"conf/receipts"}, []string{"app.test"}})
	equal(t, p.Agent, Agent{Hosts: []string{"model.test"}, HostsSet: true})
	equal(t, fmt.Sprint(p.Limits), "{1610612736 0.5 512 30m0s 100 0 {true true true true true true}}")
	equal(t, p.Upstream, Upstream{"conf/ca.pem",
		[]netip.Prefix{netip.MustParsePrefix("10.20.0.0/16"), netip.MustParsePrefix("127.0.0.1/32")},
		map[string]string{"app.test": "127.0.0.1:8443", "evil.test": "127.0.0.1:8443"},
		&url.URL{Scheme: "http", User: url.UserPassword("user", "hunter2"), Host: "proxy.test:3128"}, nil})
	equal(t, p.Browser, Browser{Path: "/usr/bin/chromium", KeepProfile: true})
}

func TestDefaults(t *testing.T) {
	p := mustParse(t, twoHosts)
	equal(t, p.Commits, Commits{Mode: ModeAsk, Timeout: 5 * time.Minute, Hold: 2500 * time.Millisecond, SelfApproval: true})
	equal(t, p.Limits, Limits{Memory: 2 << 30, CPUs: 2, PIDs: 8192, Duration: time.Hour, Actions: 2000, Retries: 50})
	equal(t, p.Agent, Agent{StopClock: true})
	equal(t, mustParse(t, twoHosts+"agent: {hosts: []}").Agent, Agent{HostsSet: true, StopClock: true})
}

func TestBadPoliciesAreRefusedWithLineAndFix(t *testing.T) {
	hosts := func(inside string) string { return head + "hosts: {" + inside + "}" }
	rule := func(inside string) string { return twoHosts + "actions: [{name: r, " + inside + "}]" }
	bomb := "a0: &a0 [x, x]\n"
	for i := 1; i < 40; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1)
	}
	for _, c := range []struct {
		text string
		line int
		want string
	}{
		{"", 1, "empty"},
		{"- a", 1, "expected keys"},
		{"name: t", 1, "version: 1"},
		{"later: 1\nversion: 2", 2, "version: 1"},
		{head, 1, `"hosts" is missing`},
		{"version: 1\nname: ../x\nhosts: {read: [a.test]}", 2, "usable name"},
		{hosts(""), 3, "no host"},
		{hosts("raed: [a.test]"), 3, `did you mean "read"`},
		{twoHosts + "hosts: {}", 4, "first on line 3"},
		{twoHosts + "---\nname: u", 4, "second YAML document"},
		{twoHosts + "<<: {a: 1}", 4, "unknown key"},
		{twoHosts + "'<<': {commits: {}}", 4, "unknown key"},
		{twoHosts + "limits:\n  <<: [{cpus: 1},\n    pids]", 6, "<< takes"},
		{twoHosts + "limits:\n  <<: {cpus: 1}\n  <<: {pids: 99}", 6, "<<: [*a, *b]"},
		{twoHosts + "limits:\n  <<: {cpus: 1,\n    cpus: 2}\n  cpus: 3", 6, "repeated (first on line 5)"},
		{twoHosts + "limits:\n  <<: {cpus: 1}\n  cpus: 2\n  cpus: 3", 7, "repeated (first on line 6)"},
		{twoHosts + "limits:\n  <<:\n    pids: 99\n    cpus: many", 7, "limits.cpus"},
		{twoHosts + "limits: &a\n  <<: *a", 5, "refers to itself"},
		{twoHosts + "limits: &a {cpus: 1}\ncommits:\n  mode: ask\n  <<: *a", 7, "unknown key"},
		{twoHosts + "actions:\n- &a {name: a, verdict: ask, request: {path: /a}}\n- verdict: deny\n  <<: *a", 6, "repeated (first on line 5)"},
		{twoHosts + "a: &a [*a]", 4, "refers to itself"},
		{twoHosts + "a: *nothing", 4, "without an anchor"},
		{twoHosts + "a: !include x", 4, "tag"},
		{twoHosts + "limits:\n\tpids: 1", 5, "not tabs"},
		{twoHosts + "limits:\n  pids: 1\n cpus: 1", 6, "indentation"},
		{twoHosts + "# note\u2028commits: {mode: allow}", 4, "invisible"},
		{twoHosts + "# caf\xe9", 4, "UTF-8"},
		{"```yaml\n" + twoHosts, 1, "Markdown fence"},
		{"version:\u00a01\nname: t", 1, "special space"},
		{"{\n// note\n\"version\": 1,\n\"name\": \"t\"\n\"a\": 1}", 2, "comment with #"},
		{bomb, 21, "aliases expand"},
		{strings.Repeat("[", 100_000), 1, "depth"},
		{strings.Repeat("#", MaxFileSize+1), 1, "4 MB"},
		{hosts("read: a.test"), 3, "expected a list"},
		{hosts("read: [[a.test]]"), 3, "single value"},
		{hosts("read: [true]"), 3, "expected a host"},
		{hosts(`read: ["https://A.test/x"]`), 3, "write a.test"},
		{hosts(`read: ["a.test b.test"]`), 3, "not one host"},
		{hosts("read: [2130706433]"), 3, "IP address"},
		{hosts(`read: ["[::1]:443"]`), 3, "IP address"},
		{hosts("read: [10.0.0.0/8]"), 3, "IP address"},
		{hosts("read: [*.a.test]"), 3, "in quotes"},
		{hosts(`read: ["*.a.test"]`), 3, "allow_wildcards: true"},
		{hosts(`read: ["*.co.uk"], allow_wildcards: true`), 3, "public suffix"},
		{hosts(`read: ["*.github.io"], allow_wildcards: true`), 3, "public suffix"},
		{hosts(`read: ["*"], allow_wildcards: true`), 3, "misplaced"},
		{hosts(`read: [a.test:8443], allow_ports: [9443]`), 3, "allow_ports: [8443]"},
		{hosts("read: [a.test], allow_wildcards: maybe"), 3, "true or false"},
		{twoHosts + "commits: {mode: alow}", 4, `did you mean "allow"`},
		{twoHosts + "commits: {timeout: 5}", 4, "unit"},
		{twoHosts + "limits: {memory: 512}", 4, "unit"},
		{twoHosts + "limits: {cpus: NaN}", 4, "cores"},
		{twoHosts + "limits: {pids: 0}", 4, "whole number"},
		{twoHosts + "queries: [{host: x.test, path: /s}]", 4, "not declared"},
		{twoHosts + "credentials: [{secret: s, host: x.test}]", 4, "not declared"},
		{twoHosts + "allow: {websockets: [x.test]}", 4, "not declared"},
		{twoHosts + "allow: {downloads: [x.test]}", 4, "not declared"},
		{twoHosts + "allow: {permissions: [x.test]}", 4, "not declared"},
		{twoHosts + "allow: {popups: [cdn.test]}", 4, "only in hosts.assets"},
		{twoHosts + "allow: {uploads: [~/x]}", 4, "not expanded"},
		{twoHosts + "agent: {hosts: [DOCS.test.]}", 4, "tunnel"},
		{hosts("read: [x.a.test], allow_wildcards: true") + "\nagent: {hosts: ['*.a.test']}", 4, "tunnel"},
		{hosts("read: ['*.a.test'], allow_wildcards: true") + "\nagent: {hosts: [x.a.test]}", 4, "tunnel"},
		{twoHosts + "upstream: {allow_private: [10.1.2.3/8]}", 4, "10.0.0.0/8"},
		{twoHosts + "upstream: {resolve: {a.test: nowhere}}", 4, "with a port"},
		{twoHosts + "upstream: {resolve: {a.test: '127.0.0.1:1', A.test: '127.0.0.1:2'}}", 4, "repeated"},
		{rule("verdict: deny"), 4, "never apply"},
		{rule("verdict: ask, press: {}"), 4, "no control"},
		{rule("verdict: ask, press: {name: []}"), 4, "empty"},
		{rule("verdict: deny, request: {host: x.test, path: /}"), 4, "not declared"},
		{rule("verdict: allow, request: {host: docs.test, path: /}"), 4, "hosts.write"},
		{rule("verdict: ask, request: {method: PSOT, path: /}"), 4, "unknown method"},
		{rule("verdict: deny, request: {path: admin}"), 4, "start with"},
		{rule("verdict: deny, request: {path: '/a?b=1'}"), 4, "query"},
		{rule("verdict: deny, request: {path: /admin*}"), 4, "whole segment"},
		{rule("verdict: deny, request: {path: '/users/:id'}"), 4, "placeholder"},
		{rule("verdict: deny, request: {path: /a/../b}"), 4, "plain path"},
		{rule("verdict: deny, request: {path: /a}}, {name: r, verdict: deny, request: {path: /b}"), 4, "repeated"},
		{rule("verdict: allow, request: {path: /a/*}}, {name: s, verdict: deny, request: {path: /A/**}"), 4, "outranks"},
		{rule("verdict: allow, request: {path: /a/b}}, {name: s, verdict: ask, request: {path: /a/*}"), 4, "outranks"},
		{rule("verdict: deny, request: {path: /**}") + "\nqueries: [{host: app.test, path: /s}]", 5, "denies"},
		{hosts("write: [a.test, b.test]") + "\nactions: [{name: r, verdict: deny, request: {path: /}}]", 4, "several write hosts"},
		{hosts("read: [a.test]") + "\nactions: [{name: r, verdict: allow, request: {path: /}}]", 4, "no write host"},
		{manyHosts(MaxHosts+1, 0), MaxHosts + 5, "more than 10000"},
	} {
		_, err := parse("p.yaml", []byte(c.text))
		if err == nil || !strings.HasPrefix(err.Error(), fmt.Sprintf("p.yaml:%d: ", c.line)) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.200q:\ngot %v\nwant line %d and %q", c.text, err, c.line, c.want)
		}
	}
}

func TestErrorsNeverHoldTheProxyPassword(t *testing.T) {
	for _, upstream := range []string{
		"{proxy: 'socks5://u:hunter2@p.test'}", "{proxy: 'u:hunter2@p.test'}", "{proxy: 'http://u:hunter2%zz@p.test'}",
		"{proxy: 'http://u:hunter2/x@p.test'}", "{proxy: 'http://u:hunter2'}", "{proxy: http://u:1,hunter2,x@p.test}",
		"{proxy: ['http://u:hunter2@p.test']}", "{proxy: \"http://u:hunter2@p.test}", "http://u:hunter2@p.test",
		"{allow_private: ['http://u:hunter2@p.test']}", "{proxy:http://u:hunter2@p.test}",
	} {
		if _, err := parse("p.yaml", []byte(twoHosts+"upstream: "+upstream)); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", upstream, err)
		}
	}
}

func TestFilesLoadAsPeopleSaveThem(t *testing.T) {
	text := strings.Replace(fullText(t), "Submit", "Submit 🚀", 1)
	wide := func(text string, high int) string {
		var data []byte
		for _, unit := range utf16.Encode([]rune(text)) {
			pair := [2]byte{}
			pair[high], pair[1-high] = byte(unit>>8), byte(unit)
			data = append(data, pair[:]...)
		}
		return string(data)
	}
	var tree any
	if err := yaml.Unmarshal([]byte(text), &tree); err != nil {
		t.Fatal(err)
	}
	asJSON, err := json.MarshalIndent(tree, "", "\t")
	if err != nil {
		t.Fatal(err)
	}
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	for name, saved := range map[string]string{
		"BOM": "\ufeff" + text, "CRLF": crlf, "markers": "---\n" + text + "---\n",
		"UTF-16LE": wide("\ufeff"+crlf, 1), "UTF-16BE": wide("\ufeff"+text, 0),
		"spelling":     strings.NewReplacer("version: 1", "version: 1.0", "512", "512.0", "verdict: deny", "verdict: DENY").Replace(text),
		"JSON":         string(asJSON),
		"escaped JSON": strings.NewReplacer("/", `\/`, "🚀", `\ud83d\ude80`).Replace(string(asJSON)),
		"alias":        strings.NewReplacer("write: [", "write: &app [", "websockets: [app.test]", "websockets: *app").Replace(text),
	} {
		t.Run(name, func(t *testing.T) { equal(t, mustParse(t, saved), mustParse(t, text)) })
	}
	for name, saved := range map[string]string{
		"bare UTF-16LE": wide(text, 1), "bare UTF-16BE": wide(text, 0),
		"UTF-32LE": "\xff\xfe\x00\x00v\x00\x00\x00", "UTF-32BE": "\x00\x00\xfe\xff\x00\x00\x00v",
	} {
		_, err := parse("p.yaml", []byte(saved))
		wantError(t, name, err, "as UTF-32 has, or UTF-16 without a byte order mark; save the file as UTF-8")
	}
}

func TestDocumentedPoliciesLoad(t *testing.T) {
	pages, err := filepath.Glob("../docs/*.md")
	if err != nil {
		t.Fatal(err)
	}
	top, err := filepath.Glob("../*.md")
	if err != nil {
		t.Fatal(err)
	}
	block := regexp.MustCompile("(?s)```ya?ml\n(version:.*?)```")
	loaded := 0
	for _, page := range append(pages, top...) {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range block.FindAllSubmatch(text, -1) {
			loaded++
			if _, err := parse(page+" (example)", match[1]); err != nil {
				t.Error(err)
			}
		}
	}
	if loaded == 0 {
		t.Error("found no example")
	}
}

func TestEveryReasonIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../docs/reference/reasons.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, reason := range Reasons() {
		if !strings.Contains(string(page), "| `"+string(reason)+"` |") {
			t.Errorf("docs/reference/reasons.md lacks %s", reason)
		}
	}
}

func TestBuild(t *testing.T) {
	base := mustParse(t, fullText(t))
	p, err := Build(base, Overrides{Read: []string{" New.Test. ", "app.test"}, Write: []string{"cdn.test"}})
	if err != nil {
		t.Fatal(err)
	}
	equal(t, outcome(p, "GET https://new.test/"), "allow")
	equal(t, outcome(p, "POST https://app.test/api/drafts/1"), "allow write save_draft")
	equal(t, outcome(p, "POST https://cdn.test/"), "ask unapproved_write write")
	equal(t, outcome(base, "GET https://new.test/"), "refuse host_not_declared")
	equal(t, outcome(base, "POST https://cdn.test/"), "refuse write_on_read_host write")

	for host, want := range map[string]string{
		"https://a.test/x": "--read: ", "0x7f.1": "IP address", "*.a.test": "allow_wildcards", "a.test:8443": "allow_ports", "": "not a host",
	} {
		if _, err := Build(Empty(Usual.Extras), Overrides{Read: []string{host}}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", host, err, want)
		}
	}
	if _, err := Build(Empty(Usual.Extras), Overrides{}); err == nil {
		t.Error("built a policy without hosts")
	}
	if _, err := Build(base, Overrides{Assets: []string{"model.test"}}); err == nil {
		t.Error("declared one of agent.hosts")
	}
}

func manyHosts(hosts, rules int) string {
	var text strings.Builder
	text.WriteString(head + "hosts:\n  write:\n")
	for i := range hosts {
		fmt.Fprintf(&text, "    - h%d.test\n", i)
	}
	text.WriteString("actions:\n")
	for i := range rules {
		fmt.Fprintf(&text, "  - {name: r%d, verdict: allow, request: {host: h0.test, path: /api/r%[1]d/*}}\n", i)
	}
	return text.String()
}

func TestLargestPolicy(t *testing.T) {
	p := mustParse(t, manyHosts(MaxHosts, 1000))
	equal(t, outcome(p, "GET https://h9999.test/"), "allow")
	equal(t, outcome(p, "PUT https://h0.test/api/r999/x"), "allow write r999")
}

func BenchmarkParse(b *testing.B) {
	text := manyHosts(MaxHosts, 1000)
	for b.Loop() {
		mustParse(b, text)
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{fullText(f), twoHosts, "a: &a [*a]", `{"version":1,"name":"\ud83d\/"}`, "\xff\xfev\x00", head + "hosts: {? [a]: b}"} {
		f.Add([]byte(seed))
	}
	located := regexp.MustCompile(`^p\.yaml:[0-9]+: [^\x00-\x1f]+$`)
	f.Fuzz(func(t *testing.T, data []byte) {
		p, err := parse("p.yaml", data)
		if err != nil && !located.MatchString(err.Error()) || err == nil && p.hosts.count == 0 {
			t.Fatalf("policy %v, error %q", p, err)
		}
	})
}
