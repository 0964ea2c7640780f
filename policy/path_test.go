package policy

import (
	"fmt"
	"net/url"
	"path"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"sallyport/internal/text/weburl"
)

// sentTo is a POST as the network gate hands it on.
func sentTo(rawPath string) Request {
	u := &url.URL{Scheme: "https", Host: "app.test"}
	weburl.SetPath(u, rawPath)
	return Request{Method: "POST", URL: u}
}

func TestPathsMatchAsServersSpellThem(t *testing.T) {
	for written, c := range map[string]struct{ same, other string }{
		"/search": {
			`/search/ /search;jsessionid=A1.node2 /search/;jsessionid= /;v=1/search //search /%73earch`,
			`/search/x;a=1 /searching;a=1 /x;search`},
		"/cars/list":               {`/cars;color=red;year=2020/list /cars//list/ //cars/list`, `/cars/x%2Fy/list /cars/list/a%2Fb`},
		"/":                        {`/ // /;jsessionid=1`, `/a;jsessionid=1 /a%2Fb`},
		"/projects/*/issues":       {`/projects/a%2Fb/issues /projects/a%2fb%2Fc/issues/ /projects/7%2Fb/issues /projects/c%23/issues`, `/projects/a%2Fb/issues/1`},
		"/projects/*":              {`/projects/a%2Fb /projects/@scope%2fname /projects/2024%2Fa.pdf /projects/1;2;3`, `/projects/a%2Fb/issues /projects;a=1`},
		"/projects/a%2Fb/*":        {`/projects/a%2fb/c%2Fd`, `/projects/a%2Fc/d /projects/a%2Fc%2Fb/d`},
		"/job/*/build":             {`/job/fix%252Fa/build /job/CORP%5Cann/build /job/why%3F/build /job/50%-off/build /job/caf%E9/build /job/a..b/build`, `/job/a%252Fb/stop`},
		"/sale/50%-off":            {`/sale/50%-off /sale/50%25-off`, `/sale/5%-off`},
		"/b%C3%BCcher/~a/why%3F":   {`/b%c3%bccher/%7Ea/why%3f /bücher/~a/why%3F`, `/bucher/~a/why%3F`},
		"/Users('a@b.c')/$ref":     {`/Users(%27a%40b.c%27)/%24ref /Users%28'a@b.c'%29/$ref`, `/Users('b')/$ref`},
		"/v1/jobs:cancel/a%7Cb%5E": {`/v1/jobs%3Acancel/a|b^`, `/v1/jobs/a|b^`},
	} {
		rule := func(verdict string) *Policy {
			return mustParse(t, ruleWith(verdict, "request", "path: "+Usual.Quoted(written)))
		}
		query := mustParse(t, twoHosts+"queries: [{host: app.test, path: "+Usual.Quoted(written)+"}]")
		for paths, want := range map[string]bool{c.same: true, c.other: false} {
			for sent := range strings.FieldsSeq(paths) {
				r := sentTo(sent)
				got := [...]bool{rule("allow").JudgeRequest(r).Verdict == Allow, !query.JudgeRequest(r).Write, rule("deny").JudgeRequest(r).Verdict == Refuse}
				if got != [...]bool{want, want, want} {
					t.Errorf("%s against %s: allow, query and deny give %v, want %v", sent, written, got, want)
				}
			}
		}
	}
}

func TestAnotherReadingOfAnAllowedPathMeetsADeny(t *testing.T) {
	for denied, sent := range map[string]string{
		"/p/*/delete": `/p/a%2Fdelete /p/a%255Cdelete /p/a%2Fdelete%3F/issues /p/a%2Fb/delete;x=1 /p//delete /p/a%3Bx%2Fy/delete`,
		"/p/a":        `/p/a;x=1/issues /p/a%23/issues /p/a%2F`,
		"/p/a%2Fb":    `/p/a/b /p/a%252fB`,
		"/admin":      `//p/admin /\p/admin ///p%2Fq/admin /p/.%09./admin`,
	} {
		p := mustParse(t, twoHosts+fmt.Sprintf("actions: [{name: all, verdict: allow, request: {path: /**}}, {name: r, verdict: deny, request: {path: %q}}]", denied))
		equal(t, p.JudgeRequest(sentTo("/q/..%2Fb")).Rule, "all")
		for sent := range strings.FieldsSeq(sent) {
			if d := p.JudgeRequest(sentTo(sent)); d.Reason != ReasonDeniedAction {
				t.Errorf("%s dodges %s: %+v", sent, denied, d)
			}
		}
	}
}

func TestAFirstSegmentThatMayBeAHostLeavesNoPathToTheSender(t *testing.T) {
	p := mustParse(t, ruleWith("allow", "request", "path: /drafts/*"))
	expect(t, p, "allow write r", "POST https://app.test/drafts//admin")
	expect(t, p, askedWrite, "POST https://app.test//drafts/admin")
}

func TestASuggestedPathHoldsNoSessionID(t *testing.T) {
	fix := mustParse(t, twoHosts).JudgeRequest(sentTo("/p//a%2Fb/50%;jsessionid=SECRET")).Fix
	if !strings.Contains(fix, `path: "/p/a%2Fb/50%25"`) {
		t.Error(fix)
	}
}

func replacing(expression, with string) func(string) string {
	compiled := regexp.MustCompile(expression)
	return func(p string) string { return compiled.ReplaceAllString(p, with) }
}

// Each step is something that one server or another does to a path. The last two lose a whole end of it.
var serverSteps = []func(string) string{
	decodeOnce,
	replacing(`%2[fF]`, "/"), replacing(`%3[bB]`, ";"), replacing(`%2[eE]`, "."), replacing(`\\`, "/"), replacing(`;[^/]*`, ""),
	replacing(`//+`, "/"), strings.ToLower, path.Clean,
	replacing(`[;?#].*`, ""), replacing(`^//+[^/]*`, ""),
}

func TestRulesHoldUnderAnyServersReading(t *testing.T) {
	segments := rapid.SliceOfN(rapid.SampledFrom([]string{"/a", "/b", "/*", "/**", "/a%2Fb"}), 1, 3)
	pieces := rapid.SliceOfN(rapid.SampledFrom(strings.Fields(`/a /b /c /a /b /A /%61 /%2562 / /. /.. /%2e%2e %2Fa %2fb %252Fb \a ;a ; ;a=b %3Ba %3F %`)), 0, 5)
	rapid.Check(t, func(rt *rapid.T) {
		glob := strings.Join(segments.Draw(rt, "pattern"), "")
		oracle := regexp.MustCompile("^" + strings.NewReplacer("/**", "(/[^/]*)*", "*", "[^/]+", "%2F", "(%2[fF]|/)").Replace(glob) + "$")
		sent := "/" + strings.TrimPrefix(strings.Join(pieces.Draw(rt, "path"), ""), "/")
		seen, steps := sent, rapid.SliceOfN(rapid.IntRange(0, len(serverSteps)-1), 0, 6).Draw(rt, "server")
		for _, step := range steps {
			seen = serverSteps[step](seen)
		}
		judge := func(verdict string) Decision {
			return mustParse(t, ruleWith(verdict, "request", "path: "+glob)).JudgeRequest(sentTo(sent))
		}
		if oracle.MatchString(seen) && (judge("deny").Rule == "" || judge("ask").Rule == "") {
			rt.Fatalf("%s, read as %s, dodges %s", sent, seen, glob)
		}
		if judge("allow").Verdict != Allow {
			return
		}
		// Whatever a server makes of it, the sender has chosen no path outside the rule's fixed start.
		start, _, _ := strings.Cut(glob, "/*")
		inside := strings.Join(namesIn(start), "/") + "/"
		read := strings.Join(namesIn(path.Clean("/"+seen)), "/") + "/"
		_, withoutHost, _ := strings.Cut(inside, "/")
		if under := func(start string) bool { return strings.HasPrefix(read, start) || strings.HasPrefix(start, read) }; start != "" && read != "/" &&
			!under(inside) && !strings.Contains(start, "%2F") && (!strings.HasPrefix(sent, "//") || !under(withoutHost) || withoutHost == "") {
			rt.Fatalf("%s, read as %s, stretches %s", sent, seen, glob)
		}
	})
}
