package arbiter

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"testing"

	"sallyport/internal/gate/approval"
	"sallyport/internal/gate/pagestate"
	"sallyport/internal/testenv"
	"sallyport/policy"
)

var everyHost = []string{"app.test", "api.app.test", "bank.test", "docs.test", "help.test", "login.test"}

func crossingRig(t *testing.T, hosts string) rig {
	r := newRig(t, "")
	var err error
	r.Policy, err = policy.Parse("p.yaml", []byte("version: 1\nname: p\nhosts: {allow_wildcards: true, read: ['*.wild.test', "+strings.Join(everyHost, ", ")+"], "+hosts+"}"))
	testenv.Check(t, err)
	return r
}

// show is a page of each host, with its request.
func (r rig) show(t *testing.T, hosts ...string) {
	for _, host := range hosts {
		r.Decide(t.Context(), request(http.MethodGet, "https://"+host+"/page"))
		r.Loaded(&fakeTab{}, "https://"+host+"/page")
	}
}

func (r rig) bring(context string, places ...string) {
	r.Imported(pagestate.Import{Jar: pagestate.Jar{Browser: "b", Context: context}, Brought: places})
}

func (r rig) discard(context string) { r.Discarded(pagestate.Jar{Browser: "b", Context: context}) }

// open gives a question about an address the answer, and returns that question if there was one.
func (r rig) open(t *testing.T, address string, answer approval.Answer) (d policy.Decision, asked approval.Question) {
	decided := r.startOpening(t, address)
	for {
		open, changed := r.Queue.Questions()
		for _, asked = range open {
			_, err := r.Queue.Answer(asked.ID, answer)
			testenv.Check(t, err)
		}
		select {
		case <-changed:
		case d = <-decided:
			return d, asked
		}
	}
}

func (r rig) startOpening(t *testing.T, address string) chan policy.Decision {
	decided := make(chan policy.Decision, 1)
	go func() {
		decided <- r.Disclose(t.Context(), pagestate.Disclosure{Address: address, ClockPausable: true, Linked: func(context.Context) bool { return false }})
	}()
	return decided
}

func TestWhereDataCanCross(t *testing.T) {
	const all = "app.test api.app.test bank.test docs.test help.test login.test"
	for name, c := range map[string]struct {
		hosts string
		steps func(rig)
		free  string
	}{
		"one site":                  {"private: [app.test]", func(r rig) { r.show(t, "app.test") }, all},
		"the private host":          {"private: [app.test]", func(r rig) { r.show(t, "docs.test", "app.test") }, "app.test"},
		"two private hosts":         {"private: [app.test, bank.test]", func(r rig) { r.show(t, "app.test", "bank.test") }, ""},
		"a private host not opened": {"private: [app.test, bank.test]", func(r rig) { r.show(t, "app.test", "docs.test") }, "app.test"},
		"a group":                   {"private: [app.test], together: [[app.test, docs.test]]", func(r rig) { r.show(t, "app.test", "docs.test") }, "app.test docs.test"},
		"groups that share a host": {
			"private: [app.test, bank.test], together: [[app.test, docs.test], [bank.test, docs.test]]",
			func(r rig) { r.show(t, "app.test", "bank.test") }, "docs.test",
		},
		"an alarm": {"private: [app.test], together: [[app.test, docs.test]]", func(r rig) { r.show(t, "app.test"); r.Alarm() }, ""},
		"a saved login for many hosts": {
			"together: [[app.test, help.test]]", func(r rig) {
				r.bring("1", "app.test", "login.test", ".ads.example")
				r.show(t, "app.test", "docs.test")
			}, "app.test help.test",
		},
		"a domain's cookie joins no hosts": {"", func(r rig) { r.bring("1", ".app.test"); r.show(t, "app.test", "api.app.test") }, ""},
		"a cookie for the other host":      {"", func(r rig) { r.bring("1", "app.test", "docs.test"); r.show(t, "app.test", "docs.test") }, ""},
		"a late cookie for the other host": {"", func(r rig) {
			r.bring("1", "app.test")
			r.show(t, "docs.test")
			r.bring("1", "docs.test")
			r.show(t, "docs.test")
		}, ""},
		"an unused cookie, discarded":        {"", func(r rig) { r.bring("1", "app.test"); r.show(t, "docs.test"); r.discard("1"); r.show(t, "app.test") }, all},
		"an unused cookie, its browser gone": {"", func(r rig) { r.bring("1", "app.test"); r.show(t, "docs.test"); r.discard("") }, all},
		"a cookie in another jar too": {"", func(r rig) {
			r.bring("1", "app.test")
			r.bring("2", "app.test")
			r.discard("1")
			r.show(t, "docs.test")
		}, "app.test"},
		"a used cookie, discarded": {"", func(r rig) { r.bring("1", ".APP.test"); r.show(t, "app.test"); r.discard("1"); r.show(t, "docs.test") }, "app.test"},
		"a cookie for an open page, discarded": {"", func(r rig) {
			r.Imported(pagestate.Import{Jar: pagestate.Jar{Browser: "b"}, Brought: []string{"app.test"}, Pages: []string{"https://app.test/"}})
			r.discard("")
			r.show(t, "docs.test")
		}, "app.test"},
		"a login that moves as a stand-in": {"", func(r rig) {
			r.bring("1", "app.test")
			r.discard("1")
			r.Imported(pagestate.Import{Jar: pagestate.Jar{Browser: "b", Context: "2"}, Returned: []string{".app.test", "docs.test"}})
			r.show(t, "app.test", "docs.test")
		}, "app.test"},
		"an empty profile": {"", func(r rig) { r.Kept(nil, nil); r.show(t, "app.test", "docs.test") }, all},
		"a profile":        {"", func(r rig) { r.Kept([]string{"app.test"}, []string{"bank.test"}); r.show(t, "docs.test", "app.test") }, "app.test"},
		"a profile's cookies": {"", func(r rig) {
			r.Kept([]string{"app.test"}, []string{"bank.test"})
			r.show(t, "docs.test", "app.test")
			r.CookiesRead()
		}, ""},
		"an unreadable profile": {"", func(r rig) { r.Kept([]string{""}, nil); r.show(t, "docs.test", "app.test") }, ""},
		"what a person opened": {"", func(r rig) {
			r.show(t, "docs.test")
			r.TakeOver("ann", "https://docs.test/", nil)
			r.show(t, "bank.test")
			r.HandBack()
		}, ""},
	} {
		r := crossingRig(t, c.hosts)
		c.steps(r)
		free := slices.DeleteFunc(slices.Clone(everyHost), func(host string) bool { return r.Crosses("https://" + host + "/") })
		if got := strings.Join(free, " "); got != c.free {
			t.Errorf("%s: no question for %q, want %q", name, got, c.free)
		}
	}
}

func TestOnlyAnAddressThatCanCarryDataAsks(t *testing.T) {
	r := crossingRig(t, "private: [app.test]")
	r.show(t, "seen.wild.test", "app.test")
	for address, asks := range map[string]bool{
		"https://app.test/x?y#z": false, "https://APP.test./x": false, "https://ann:pw@app.test/": false,
		"https://docs.test": false, "https://help.test/": false, "https://seen.wild.test/": false, "https://seen.wild.test/page": false,
		"https://docs.test/x": true, "https://docs.test/?x": true, "https://docs.test/#x": true, "https://x@docs.test/": true, "https://docs.test//": true,
		"https://x.wild.test/": true, "https://app.test@docs.test/": true, `https://docs.test\@app.test/x`: true, "https:///docs.test/x": true,
		"https://docs.test?@app.test/": true, "https://d%6fcs.test/x": true, "https://docs.test/?": true, "https://docs.test:0443/": true,
	} {
		if d, q := r.open(t, address, decline); (q.ID != "") != asks || (d.Verdict == policy.Allow) == asks {
			t.Errorf("%s asked %q and got %+v", address, q.Summary, d)
		}
	}
}

func TestAnAnswerForAHostCoversTheSourcesThatItShowed(t *testing.T) {
	r := crossingRig(t, "private: [app.test, bank.test]")
	r.show(t, "app.test", "docs.test")
	want := func(address string, answer approval.Answer, asks, passes bool) policy.Decision {
		t.Helper()
		d, q := r.open(t, address, answer)
		if (q.ID != "") != asks || (d.Verdict == policy.Allow) != passes {
			t.Errorf("%s asked %q and got %+v", address, q.Summary, d)
		}
		return d
	}
	want("https://docs.test/1", approval.Answer{Approve: true}, true, true)

	waiting := []chan policy.Decision{r.startOpening(t, "https://docs.test/2"), r.startOpening(t, "https://docs.test/3")}
	open, changed := r.Queue.Questions()
	for ; len(open) < len(waiting); open, changed = r.Queue.Questions() {
		<-changed
	}
	ending := r.Queue.Follow(open[0].ID)
	_, err := r.Queue.Answer(open[0].ID, approveEndpoint)
	if testenv.Check(t, err); (<-waiting[0]).Verdict != policy.Allow || (<-waiting[1]).Verdict != policy.Allow || ending().Unsent {
		t.Error("the answer did not settle all that waited for the host")
	}
	want("https://docs.test/4", decline, false, true)

	refused := want("https://help.test/1", approval.Answer{Endpoint: true}, true, false)
	if refused.Reason != policy.ReasonExfiltration || !strings.HasSuffix(refused.Fix, "hosts: {together: [[app.test, help.test]]}") {
		t.Errorf("the refusal is %+v", refused)
	}
	want("https://help.test/2", approveEndpoint, false, false)

	r.show(t, "bank.test")
	want("https://docs.test/5", approveEndpoint, true, true)
	want("https://docs.test/6", decline, false, true)
	r.Alarm()
	if d := want("https://docs.test/7", decline, true, false); strings.Contains(d.Fix, "together") {
		t.Errorf("no group would help, yet the fix is %q", d.Fix)
	}
}

func TestThePagesOwnRequestAsksIfItHoldsWhatTheAgentWrote(t *testing.T) {
	r := crossingRig(t, "private: [app.test]")
	r.show(t, "docs.test", "app.test")
	r.Scripted(pagesBrowser{})
	r.open(t, "https://app.test/find?sort=up&q=Project+Falcon", decline)
	for _, key := range []string{"sal", "ary 9", "0000"} {
		r.MayType("https://app.test", key, key != "sal")
	}
	for _, c := range []struct {
		address, referrer string
		asks              bool
	}{
		{"https://docs.test/find.js?sort=up", "https://app.test/", false},
		{"https://docs.test/hit?page=https%3A%2F%2Fapp.test%2Ffind%3Fq%3DProject%2BFalcon", "", true},
		{"https://docs.test/logo.png", "https://app.test/find?q=project%20falcon", true},
		{"https://docs.test/suggest?q=salary+9", "", true},
		{"https://docs.test/salary%2090000", "", true},
	} {
		req := request(http.MethodGet, c.address)
		req.Header.Set("Referer", c.referrer)
		if d, kind := r.answer(t, req, decline); (kind != "") != c.asks || (d.Verdict == policy.Allow) == c.asks {
			t.Errorf("%s asked %q and got %+v", c.address, kind, d)
		}
	}
}

// pagesBrowser says that the page made every request.
type pagesBrowser struct{ scriptedBrowser }

func (pagesBrowser) Cause(context.Context, string, string) pagestate.Cause {
	return pagestate.Cause{Known: true}
}

func TestNoConnectionIsOpenedEarlyToANameThatCouldSpellData(t *testing.T) {
	r := crossingRig(t, "private: [app.test]")
	may := func(host string) bool { return r.MayConnect(parsed("https://" + host)) }
	if r.show(t, "seen.wild.test"); !may("data.wild.test") {
		t.Error("a run with nothing private may not connect")
	}
	r.show(t, "app.test")
	for host, want := range map[string]bool{"data.wild.test": false, "seen.wild.test:443": true, "SEEN.wild.test.": true, "docs.test": true} {
		if may(host) != want {
			t.Errorf("%s: want %v", host, want)
		}
	}
}

func TestOnlyAnAddressNamesAHost(t *testing.T) {
	for text, asks := range map[string]bool{
		"ann@docs.test": false, "to ann@docs.test, and bob": false, "see wiki.docs.test/a": false, "mydocs.test": false,
		"docs.test": true, "see https://docs.test/a": true, "https://ann@docs.test": true, "ann@docs.test/a": true, "ann@docs.test docs.test": true,
	} {
		r := crossingRig(t, "private: [app.test]")
		r.show(t, "docs.test", "app.test")
		r.Scripted(pagesBrowser{})
		r.MayType("https://app.test", text, false)
		if _, kind := r.answer(t, request(http.MethodGet, "https://docs.test/logo.png"), decline); (kind != "") != asks {
			t.Errorf("after %q, the page's image asked %q", text, kind)
		}
		r.MayType("https://app.test", "ann@data.wild.test", false)
		if _, kind := r.answer(t, request(http.MethodGet, "https://data.wild.test/"), decline); kind == "" {
			t.Error("a new name under a wildcard did not ask")
		}
	}
}

func TestARequestThatAHostHasHadAlreadyAsksNothing(t *testing.T) {
	r := crossingRig(t, "private: [app.test]")
	get := func(address, referrer string) (asked bool) {
		req := request(http.MethodGet, address)
		req.Header.Set("Referer", referrer)
		_, kind := r.answer(t, req, decline)
		return kind != ""
	}
	r.show(t, "docs.test", "app.test")
	r.Scripted(pagesBrowser{})
	get("https://docs.test/button.js", "")
	r.MayType("https://app.test", "button", false)
	if get("https://docs.test/button.js", "https://app.test/") {
		t.Error("a script that was loaded before the agent typed its name asked")
	}
	if !get("https://docs.test/button.js?1", "") || !get("https://docs.test/button.js", "https://app.test/?q=button") {
		t.Error("a new address, or a referrer with the text, did not ask")
	}
}

func TestAFieldOfNoSiteIsCalledSo(t *testing.T) {
	field := pagestate.TypedField{Label: "Note", URL: "about:blank", Origin: "null"}
	if q := crossingRig(t, "").describeDisclosure(pagestate.Disclosure{Field: field}); q.Summary != `Type into "Note" on a page of no site` {
		t.Errorf("the summary is %q", q.Summary)
	}
}
