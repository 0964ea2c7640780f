package policy

import (
	"strings"
	"testing"
)

func TestOnlyThePolicysProxyMayBeAskedFor(t *testing.T) {
	const head, tunnel = "version: 1\nname: p\nhosts: {read: [a.test]}\n", "http://127.0.0.1:61001"
	with, without := mustParse(t, head+`upstream: {proxy: "http://ada:hunter2@Proxy.test"}`), mustParse(t, head)
	for asked, want := range map[string]bool{
		"proxy.test": true, "PROXY.test:80": true, "http://proxy.test:80/": true, "http://ada:hunter2@proxy.test": true,
		"http=proxy.test;https=proxy.test:80": true,

		"https://proxy.test:80": false, "proxy.test:81": false, "socks5://proxy.test:80": false, "proxy.test.evil.test": false,
		"http://bob:hunter2@proxy.test": false, "http://proxy.test@evil.test": false, "http://x:hunter2=proxy.test": false,
		"http=proxy.test;https=evil.test": false, "proxy.test,evil.test": false, "proxy.test,direct://": false,
		"direct://": false, "": false, "proxy.test:0": false, `a"b.test`: false, "127.0.0.1:61002": false,
	} {
		d := with.JudgeProxy(asked, tunnel)
		if (d.Verdict == Allow) != want || !want && d.Reason != ReasonProxy || strings.Contains(d.Message+d.Fix, "hunter2") {
			t.Errorf("%q: %+v", asked, d)
		}
		if without.JudgeProxy(asked, "").Verdict == Allow {
			t.Errorf("%q is allowed where the policy names no proxy", asked)
		}
	}
	equal(t, without.JudgeProxy(tunnel, tunnel).Verdict, Allow)
	for _, asked := range []string{"evil.test:3128", "https://[fd00::1]"} {
		mended := mustParse(t, head+without.JudgeProxy(asked, tunnel).Fix)
		equal(t, mended.JudgeProxy(asked, tunnel).Verdict, Allow)
	}
}
