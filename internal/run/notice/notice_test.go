package notice

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"sallyport/policy"
)

func undeclared(host string) policy.Decision {
	return policy.Decision{
		Reason: policy.ReasonHostNotDeclared, Message: host + " is not declared.",
		Fix: "hosts: {read: [" + host + "]}", Flag: "--read " + host,
	}
}

func TestEachKindIsPrintedOnceThenSummed(t *testing.T) {
	var out strings.Builder
	p := New(&out)
	p.Blocked("network", "GET https://b.test/one?token=abc", undeclared("b.test"))
	p.Blocked("network", "POST https://b.test/two", undeclared("b.test"))
	p.Blocked("network", "https://a.test/", undeclared("a.test"))
	p.Blocked("cdp", "https://a.test/", policy.Decision{Reason: policy.ReasonPopup, Fix: "allow: {popups: [a.test]}"})
	p.Blocked("cdp", "Browser.crash", policy.Decision{Reason: policy.ReasonCDPMethod, Fix: "Do without it."})
	p.Summary("r1", 7)
	want := `sallyport: blocked GET https://b.test/one?token=REDACTED (host_not_declared): b.test is not declared.
sallyport:   fix: --read b.test  or, in the policy, hosts: {read: [b.test]}
sallyport: blocked https://a.test/ (host_not_declared): a.test is not declared.
sallyport:   fix: --read a.test  or, in the policy, hosts: {read: [a.test]}
sallyport: blocked https://a.test/ (popup)
sallyport:   fix: in the policy, allow: {popups: [a.test]}
sallyport: blocked Browser.crash (cdp_method)
sallyport:   fix: Do without it.
sallyport: run r1: 7 allowed, 5 blocked (3 host_not_declared, 1 cdp_method, 1 popup)
sallyport: flags that would admit what was blocked (a page may have chosen these, so take only those you trust):
sallyport:   --read b.test
sallyport:   --read a.test
sallyport: policy lines that would admit what was blocked (take only those you mean):
sallyport:   allow: {popups: [a.test]}
sallyport: record: sallyport audit show r1
`
	if out.String() != want {
		t.Error(out.String())
	}
}

func TestPageTextCannotSteerTheTerminalOrAShell(t *testing.T) {
	var out strings.Builder
	p := New(&out)
	for _, hostile := range []string{"$(id)", "`id`", "a;id", "a|id", "a>b", "a&", "a\nid", "\x1b[2J", "\u202e"} {
		p.Blocked("network", hostile, undeclared(hostile))
	}
	p.Say("two\nlines %s", "\x1b[2J")
	for line := range strings.Lines(out.String()) {
		if !strings.HasPrefix(line, prefix) || strings.ContainsAny(line, "\x1b\u202e") {
			t.Errorf("%q", line)
		}
	}
	out.Reset()
	p.Summary("r1", 0)
	if got := out.String(); strings.Contains(got, "--read") || strings.Contains(got, "hosts:") || !strings.Contains(got, "left out") {
		t.Error(got)
	}
}

func TestAFloodIsBounded(t *testing.T) {
	var out strings.Builder
	p := New(&out)
	var gates sync.WaitGroup
	for gate := range 4 {
		gates.Go(func() {
			for i := range 500 {
				host := fmt.Sprintf("h%d-%d.test", gate, i)
				p.Blocked("network", "https://"+host, undeclared(host))
			}
		})
	}
	gates.Wait()
	p.Summary("r1", 0)
	got := out.String()
	if strings.Count(got, "\n") != 2*maxKinds+1+maxShown+4 || !strings.Contains(got, "2000 blocked") || !strings.Contains(got, "at least 990 more") {
		t.Error(got)
	}
}

func TestBlockedStderrStallsNoGate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader, writer := io.Pipe()
		p, start := New(writer), time.Now()
		p.Blocked("network", "https://a.test/", undeclared("a.test"))
		if waited := time.Since(start); waited != 0 {
			t.Errorf("Blocked waited %v", waited)
		}
		for range maxQueued + 3 {
			p.Say("hello")
		}
		if waited := time.Since(start); waited != maxWait {
			t.Errorf("Say waited %v in all", waited)
		}
		go func() { time.Sleep(time.Second); _ = writer.Close() }()
		if got, _ := io.ReadAll(reader); !strings.HasSuffix(string(got), "3 messages were dropped while nothing read this output\n") {
			t.Errorf("%s", got)
		}
	})
}
