package policy

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

// scaledPolicy has an allow, an ask and a deny rule in turn, each for a request and for a press.
// Every tenth host is a wildcard. ruleHost gives the host of each rule after the first three.
func scaledPolicy(hosts, rules int, ruleHost func(rule int) int) string {
	var text strings.Builder
	text.WriteString(head + "hosts:\n  allow_wildcards: true\n  write:\n")
	name := func(i int) string {
		if i%10 == 9 {
			return fmt.Sprintf(`"*.h%d.test"`, i)
		}
		return fmt.Sprintf("h%d.test", i)
	}
	for i := range hosts {
		fmt.Fprintf(&text, "    - %s\n", name(i))
	}
	text.WriteString("actions:\n")
	for i := range rules {
		host, press := name(0), fmt.Sprintf("name: Save %d", i)
		if i >= 3 {
			host = name(ruleHost(i) % hosts)
		}
		if i%4 == 3 {
			press = fmt.Sprintf("name: Delete, near: Row %d", i)
		}
		fmt.Fprintf(&text, "  - {name: r%d, verdict: %s, request: {host: %s, path: /api/r%[1]d/*}, press: {host: %[3]s, %s}}\n",
			i, []string{"allow", "ask", "deny"}[i%3], host, press)
	}
	// An allow rule with a press lets no request out by itself.
	text.WriteString("  - {name: drafts, verdict: allow, request: {host: h0.test, path: /drafts/**}}\n")
	return text.String()
}

// BenchmarkDecisionScale sets a decision under 10,000 hosts and 1,000 rules beside the same under ten of each.
func BenchmarkDecisionScale(b *testing.B) {
	type decide func(*Policy) Decision
	sending := func(text string) decide {
		r := request(text)
		return func(p *Policy) Decision { return p.JudgeRequest(r) }
	}
	pressing := func(address, name string, near ...string) decide {
		press := pressOn(address, name, func(p *Press) { p.Near = near })
		return func(p *Policy) Decision { return p.JudgePress(press) }
	}
	decisions := []struct {
		name   string
		decide decide
		want   Verdict
	}{
		{"read", sending("GET https://h0.test/static/app.js"), Allow},
		{"read of a wildcard", sending("GET https://a.b.h9.test/static/app.js"), Allow},
		{"undeclared", sending("GET https://a.elsewhere.test/"), Refuse},
		{"write allowed", sending("PUT https://h0.test/drafts/7"), Allow},
		{"write asked", sending("PUT https://h0.test/api/r1/7"), Ask},
		{"write denied", sending("PUT https://h0.test/api/r2/7"), Refuse},
		{"write without a rule", sending("PUT https://h0.test/api/other"), Ask},
		{"write to an ambiguous path", sending("PUT https://h0.test/x/..%2fapi/r2/7"), Refuse},
		{"press allowed", pressing("https://h0.test/", "Save 0"), Allow},
		{"press asked", pressing("https://h0.test/", "Save 1"), Ask},
		{"press denied", pressing("https://h0.test/", "Save 2"), Refuse},
		{"press without a rule", pressing("https://a.h9.test/", "Send"), Ask},
		{"press of a shared name", pressing("https://h0.test/", "Delete", "Row 2"), Ask},
	}
	for _, layout := range []struct {
		name     string
		ruleHost func(int) int
	}{{"spread", func(rule int) int { return 7 * rule }}, {"one host", func(int) int { return 0 }}} {
		small, large := mustParse(b, scaledPolicy(10, 9, layout.ruleHost)), mustParse(b, scaledPolicy(MaxHosts, 999, layout.ruleHost))
		for _, d := range decisions {
			b.Run(layout.name+"/"+d.name, func(b *testing.B) {
				const rounds, calls = 101, 50
				measure := func(p *Policy) float64 {
					start := time.Now()
					for range calls {
						if got := d.decide(p); got.Verdict != d.want {
							b.Fatalf("%+v", got)
						}
					}
					return float64(time.Since(start)) / calls
				}
				var ratios, times []float64
				for b.Loop() {
					for round := range rounds {
						var took [2]float64
						for _, i := range []int{round % 2, 1 - round%2} {
							took[i] = measure([]*Policy{small, large}[i])
						}
						ratios, times = append(ratios, took[1]/took[0]), append(times, took[1])
					}
				}
				slices.Sort(ratios)
				slices.Sort(times)
				b.ReportMetric(times[len(times)/2], "ns/op")
				for i, unit := range []string{"q1-ratio", "median-ratio", "q3-ratio"} {
					b.ReportMetric(ratios[len(ratios)*(i+1)/4], unit)
				}
			})
		}
	}
}

func scanCovers(entry, s site) bool {
	domain, wildcard := strings.CutPrefix(entry.name, "*")
	return entry == everyHost || (entry.port == 0 || entry.port == s.port) && (entry.name == s.name || wildcard && strings.HasSuffix(s.name, domain))
}

// scanMatches is what pathIndex.find promises, for one pattern.
func scanMatches(p []string, path requestPath) bool { return scanAfter("", p, path) }

// scanAfter is told which segment of the pattern came before p.
func scanAfter(before string, p []string, path requestPath) bool {
	rest := path
	switch {
	case path.opaque, len(p) > 0 && p[0] == "**" && scanAfter("**", p[1:], path):
		return true
	case len(path.words) > 0:
		w := path.words[0]
		rest.words = path.words[1:]
		then := func(before string, p []string) bool {
			return scanAfter(before, p, rest) || w.last && scanAfter(before, p, requestPath{})
		}
		return (w.optional || before == "**" || w.joined && before == "*") && then(before, p) ||
			len(p) > 0 && (p[0] == "*" || p[0] == w.name) && then(p[0], p[1:])
	case len(p) == 0 || !path.wild:
		return len(p) == 0
	case p[0] == "*":
		return scanAfter("*", p[1:], path)
	}
	at := slices.Index(path.rest, p[0])
	rest.rest = path.rest[at+1:]
	return at >= 0 && scanAfter(p[0], p[1:], rest)
}

// A verdict follows from the host's right and the rules that are found, so those are compared.
func TestIndexesFindWhatAPlainScanFinds(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	some := func(most int, choices ...string) (picked []string) {
		for range 1 + random.IntN(most) {
			picked = append(picked, pick(choices...))
		}
		return picked
	}
	written := []string{"a.test", "a.test:8443", "x.a.test", "*.a.test", "*.x.a.test", "b.test"}
	const hosts = `hosts: {allow_wildcards: true, allow_ports: [8443], write: [a.test, "a.test:8443", x.a.test, "*.a.test", "*.x.a.test", b.test]}`
	many := "[Save, Row 1, Row 2, a, b, c, d, e, f]"
	found := 0
	for range 20 {
		text := head + hosts + "\nactions:\n"
		var p *Policy
		for i := range 15 {
			glob := func() string { return strings.Join(some(3, "/a", "/B", "/c", "/*", "/**"), "") }
			line := fmt.Sprintf("  - {name: r%d, verdict: %s, request: {host: %q, path: %s}, press: {host: %q, %s%s}}\n",
				i, pick("allow", "ask", "ask", "deny"), pick(written...), glob(), pick(written...),
				pick("name: Save", "name: [SAVE, Go]", "role: link", "near: Row 1", "name: Save, near: [Row 1, Row 2]", "name: Go, role: button", "name: "+many+", near: "+many),
				pick("", ", path: "+glob()))
			if longer, err := parse("p.yaml", []byte(text+line)); err == nil { // A rule that could never apply is refused.
				text, p = text+line, longer
			}
		}
		for range 200 {
			address := "https://" + pick("a.test", "a.test:8443", "x.a.test", "y.x.a.test", "y.a.test:8443", "b.test", "xa.test") +
				strings.Join(some(4, "/a", "/b", "/c", "/a", "/B", "/d", "/", "/..", "/a;b", "/%2561", "/a%2Fb", "/%c0"), "")
			press := pressOn(pick(address, address, address, "about:srcdoc"), pick("save", "Go", "Other"), func(p *Press) {
				p.Role, p.Near = pick("button", "link"), some(2, "Row 1", "Row 2", "Row 3")
			})
			r := request("PUT " + address)
			s, path := frameAt(r.URL)
			frame, framePath := frameAt(press.URL)
			var requestRules, pressRules []*rule
			for _, action := range p.Actions {
				r := p.rulesByName[action.Name]
				if scanCovers(r.host, s) && scanMatches(r.path.names(), path) {
					requestRules = append(requestRules, r)
				}
				here := scanCovers(r.press.host, frame) && (r.press.path == nil || scanMatches(r.press.path.names(), framePath))
				anywhere := frame == noSite && r.Verdict != Allow && len(r.Press.Names)+len(r.Press.Near) > 0
				if (here || anywhere) && r.describes(press.Control) {
					pressRules = append(pressRules, r)
				}
			}
			declared := slices.ContainsFunc(written, func(host string) bool {
				entry, _ := parseSite(host)
				return scanCovers(entry, s) && (entry.port != 0 || s.port == httpsPort)
			})
			if declared != (p.hosts.right(s) == writeRight) || !slices.Equal(slices.Compact(p.match(r, s).calls[0].rules), requestRules) ||
				!slices.Equal(p.presses.find(frame, framePath, press.Control), pressRules) {
				t.Fatalf("the index and the scan differ on %s, or on %+v, under\n%s", address, press, text)
			}
			found += min(len(requestRules), len(pressRules), 1)
		}
	}
	if found < 200 {
		t.Errorf("only %d cases met a rule of each kind", found)
	}
}
