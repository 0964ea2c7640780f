package webhook

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"sallyport/internal/gate/approval"
	"sallyport/internal/testenv"
)

func TestRetriesKeepTheirIDAndBackOff(t *testing.T) {
	to := receive(t, status(500), status(408), status(503), status(429, "Retry-After", "1"), status(200))
	r := newRig(t, slackAt(to.URL))
	r.show(question("q1"))
	expect(t, await(t, &r.results, 1), delivered)
	got := to.got.All()
	for i, least := range []time.Duration{10, 20, 40, 1000} {
		if gap := got[i+1].at.Sub(got[i].at); gap < least*time.Millisecond {
			t.Errorf("try %d came after %s", i+2, gap)
		}
		expect(t, got[i+1].header.Values("Webhook-Id"), got[0].header.Get("Webhook-Id"))
	}
	if got[0].header.Get("Webhook-Timestamp") == got[4].header.Get("Webhook-Timestamp") {
		t.Error("a later try has the first one's timestamp")
	}
	if log := r.log.All(); len(log) != 2 || !strings.Contains(log[0], "500") || !strings.Contains(log[1], "works again") {
		t.Errorf("logged %q", log)
	}
}

func TestRetryAfter(t *testing.T) {
	now := time.Date(2026, 3, 4, 5, 6, 7, 0, time.UTC)
	for value, want := range map[string]time.Duration{
		"": 0, "soon": 0, "-5": 0, "7": 7 * time.Second, strings.Repeat("9", 30): (1<<31 - 1) * time.Second,
		"Wed, 04 Mar 2026 05:07:07 GMT": time.Minute, "Wed, 04 Mar 2026 05:00:00 GMT": 0,
	} {
		if got := retryAfter(value, now); got != want {
			t.Errorf("%q: got %s, want %s", value, got, want)
		}
	}
}

func TestRefusalsAndRedirectsAreFinal(t *testing.T) {
	elsewhere := receive(t, status(200))
	for _, code := range []int{301, 307, 400, 404, 410} {
		to := receive(t, status(code, "Location", elsewhere.URL))
		r := newRig(t, slackAt(to.URL))
		r.show(question("q1"), question("q2"))
		expect(t, await(t, &r.results, 2), failed, failed)
		if len(to.got.All()) != 2 || len(elsewhere.got.All()) != 0 || len(r.log.All()) != 1 {
			t.Errorf("%d: %d tries, %d followed, logged %q", code, len(to.got.All()), len(elsewhere.got.All()), r.log.All())
		}
	}
}

func TestTriesEndWithTheQuestionAndNameNoAddress(t *testing.T) {
	raw := func(reply string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			conn, _, _ := http.NewResponseController(w).Hijack()
			_, _ = io.WriteString(conn, reply)
			_ = conn.Close()
		}
	}
	for _, c := range []struct {
		answer http.HandlerFunc // nil for a receiver that has gone
		why    string
	}{
		{nil, "connection refused"},
		{silence, "did not answer in time"},
		{status(503, "Retry-After", "86400"), "503 Service Unavailable"},
		{status(200, "Long", strings.Repeat("x", 2*maxReplyHead)), "no usable reply"},
		{raw("hush-path\r\n\r\n"), "no usable reply"},
		{raw("HTTP/1.1 500 hush-path\r\n\r\n"), "500 Internal Server Error"},
	} {
		to := receive(t, c.answer)
		r := newRig(t, slackAt(to.URL))
		if c.answer == nil {
			to.Close()
		}
		if strings.Contains(c.why, "in time") {
			r.targets[0].retryTiming.try = 20 * time.Millisecond
		}
		r.show(question("q1"))
		testenv.Contains(t, await(t, &r.log, 1)[0], `webhook 1 of the policy "shop"`, c.why)
		r.show()
		expect(t, await(t, &r.results, 1), failed)
	}
}

func TestAnEndlessReplyIsNotRead(t *testing.T) {
	to := receive(t, func(w http.ResponseWriter, _ *http.Request) {
		for err := error(nil); err == nil; {
			_, err = w.Write(make([]byte, 4096))
		}
	})
	r := newRig(t, slackAt(to.URL))
	r.show(question("q1"))
	expect(t, await(t, &r.results, 1), delivered)
}

func TestASilentReceiverHoldsNothingUp(t *testing.T) {
	silent, sound := receive(t, silence), receive(t, status(200))
	r := newRig(t, slackAt(silent.URL, sound.URL))
	r.show(question("q1"))
	expect(t, await(t, &r.results, 1), delivered)
	await(t, &silent.got, 1)
	r.stop() // A try may take an hour here.
	expect(t, r.results.All(), delivered, unneeded)
}

func TestTheQueueAndTheRequestsAreBounded(t *testing.T) {
	silent := receive(t, silence)
	r := newRig(t, slackAt(silent.URL))
	var many []approval.Question
	for i := range maxQueued + 2 {
		many = append(many, question(strconv.Itoa(i)))
	}
	r.show(many...)
	expect(t, await(t, &r.results, 2), dropped, dropped)
	if got := len(await(t, &silent.got, maxSending)); got != maxSending {
		t.Errorf("%d requests at once", got)
	}
	r.stop()
	if ended, left := len(r.results.All()), len(r.targets[0].queue); ended != len(many) || left != 0 || len(r.log.All()) != 1 {
		t.Errorf("%d ended, %d left, logged %q", ended, left, r.log.All())
	}
}

func TestUpstreamProxyAndAuthority(t *testing.T) {
	origin := testenv.NewOrigin(t, status(200))
	proxy := receive(t, func(w http.ResponseWriter, _ *http.Request) {
		far, err := net.Dial("tcp", origin.Addr())
		if err != nil {
			return
		}
		near, _, _ := http.NewResponseController(w).Hijack()
		defer func() { _, _ = near.Close(), far.Close() }()
		_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(far, near); _ = far.Close() }()
		_, _ = io.Copy(near, far)
	})
	local := receive(t, status(200))
	r := newRig(t, slackAt("https://hooks.test", local.URL)+fmt.Sprintf("upstream: {proxy: %q, ca_file: %q}", proxy.URL, origin.CAFile()))
	r.show(question("q1"))
	expect(t, await(t, &r.results, 2), delivered, delivered)
	if len(proxy.got.All()) != 1 || len(local.got.All()) != 1 {
		t.Errorf("the proxy got %d, and the loopback receiver %d", len(proxy.got.All()), len(local.got.All()))
	}

	r = newRig(t, slackAt("https://hooks.test")+fmt.Sprintf("upstream: {proxy: %q}", proxy.URL))
	r.show(question("q2"))
	testenv.Contains(t, await(t, &r.log, 1)[0], "upstream.ca_file")
	if got := len(origin.Arrivals()); got != 1 {
		t.Errorf("%d arrived, of which one was to a trusted certificate", got)
	}
}
