package kubernetes

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
	"sallyport/internal/testenv/rawsite"
)

const (
	token     = "a-token-for-this-test-only"
	hubSecret = "a-secret-for-this-test-only"
	podsName  = "sallyport-pods.sallyport.svc"
)

// certificate returns a TLS Secret's files for 127.0.0.1 and the headless Service, and has this process trust them.
func (p *pod) certificate() map[string]string {
	leaf := (*rawsite.Certificate)(nil).Leaf(p.T, podsName, func(c *rawsite.Certificate) { c.IPAddresses = []net.IP{net.IPv4(127, 0, 0, 1)} })
	key, err := x509.MarshalPKCS8PrivateKey(leaf.Key)
	p.must(err)
	roots := x509.NewCertPool()
	roots.AddCert(leaf.Certificate)
	http.DefaultClient = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	return map[string]string{
		"tls.crt": leaf.PEM(),
		"tls.key": string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})),
	}
}

func get(url string) (status int, body string) {
	response, err := (&http.Client{Transport: http.DefaultClient.Transport, Timeout: testenv.Patience}).Get(url)
	if err != nil {
		return 0, err.Error()
	}
	defer func() { _ = response.Body.Close() }()
	data, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(data)
}

func (p *pod) await(url string, status int, text string) (body string) {
	p.Helper()
	for deadline := time.Now().Add(testenv.Patience); ; time.Sleep(50 * time.Millisecond) {
		got, body := get(url)
		if got == status && strings.Contains(body, text) {
			return body
		}
		if time.Now().After(deadline) {
			p.Fatalf("%s never gave %d and %q, but %d %.300s", url, status, text, got, body)
		}
	}
}

func (p *pod) awaitProbe(probe probe, status int) {
	p.Helper()
	p.await("http://"+p.address(probe.Get.Port)+probe.Get.Path, status, "")
}

func (p *pod) awaitSeries(line string) {
	p.Helper()
	p.await("http://"+p.address("metrics")+"/metrics", http.StatusOK, "\n"+line+"\n")
}

func TestGracePeriodOutlastsTheDrain(t *testing.T) {
	p := newPod(t)
	at := slices.IndexFunc(p.Args, func(arg string) bool { return strings.HasPrefix(arg, "--drain=") })
	drain, err := time.ParseDuration(strings.TrimPrefix(p.Args[max(at, 0)], "--drain="))
	if grace := time.Duration(p.Grace) * time.Second; err != nil || grace < drain+10*time.Second {
		t.Errorf("the grace period is %v, and the drain %v (%v)", grace, drain, err)
	}
}

func TestThePodServesReloadsAndDrains(t *testing.T) {
	p := newPod(t)
	volumes := p.configMaps()
	volumes["token"], volumes["tls"] = map[string]string{"token": token + "\n"}, p.certificate()
	volumes["hub"] = map[string]string{"secret": hubSecret + "\n", "ca.crt": volumes["tls"]["tls.crt"]}
	for name, files := range volumes {
		p.project(name, files)
	}
	p.start()
	for _, probe := range []probe{p.Startup, p.Readiness, p.Liveness} {
		p.awaitProbe(probe, http.StatusOK)
	}
	base := "https://" + p.address("cdp") + "/" + token
	p.await(base+"/p/example/json/version", http.StatusOK, `"wss://`+p.address("cdp"))

	t.Log("a policy that is added to the ConfigMap is served")
	origin := testenv.NewOrigin(t, nil)
	p.must(os.WriteFile(p.root+"/ca.pem", []byte(p.read(origin.CAFile())), 0o644))
	policies := volumes["policies"]
	policies["docs.yaml"] = "version: 1\nname: docs\nhosts: {read: [docs.test, old.test]}\n" +
		strings.ReplaceAll(origin.Upstream("docs.test", "old.test"), origin.CAFile(), p.root+"/ca.pem")
	p.project("policies", policies)
	offer := p.await(base+"/p/docs/json/version", http.StatusOK, "")
	browser := cdptest.Dial(t, cdptest.Field([]byte(offer), "webSocketDebuggerUrl"))
	page := browser.NewPage(t, "https://old.test/before")

	t.Log("a bad file leaves the pod ready, and a denied host is closed to the live run")
	good := policies["docs.yaml"]
	policies["docs.yaml"] = "hots: {}"
	p.project("policies", policies)
	p.awaitSeries("sallyport_last_reload_failed 1")
	p.awaitProbe(p.Readiness, http.StatusOK)
	policies["docs.yaml"] = good
	p.project("deny", map[string]string{"deny-hosts": "old.test\n"})
	p.project("policies", policies)
	p.awaitSeries("sallyport_last_reload_failed 0")
	page.Navigate(t, "https://old.test/after")

	t.Log("while it drains the pod is alive and not ready, its run goes on, and the hub reaches it")
	hub := startHub(t, volumes["hub"])
	p.must(p.process.Signal(syscall.SIGTERM))
	p.awaitProbe(p.Readiness, http.StatusServiceUnavailable)
	p.awaitProbe(p.Liveness, http.StatusOK)
	page.Navigate(t, "https://docs.test/draining")
	testenv.Run(t, hub("runs"), 0, "docs", "127.0.0.1:9224")
	for path, want := range map[string]bool{"/before": true, "/after": false, "/draining": true} {
		if slices.ContainsFunc(origin.Arrivals(), func(a testenv.Arrival) bool { return a.Path == path }) != want {
			t.Errorf("%s arrived: %v", path, !want)
		}
	}
	_, _ = browser.Call("Browser.close", nil) // The reply may be lost with the connection.
	browser.Close()
	select {
	case <-p.ended:
	case <-time.After(testenv.Patience):
		t.Fatal("the pod outlived its last run")
	}
	p.must(p.exit)
	if !strings.Contains(p.stdout.String(), "host_denied") {
		t.Errorf("stdout lacks the refusal:\n%s", &p.stdout)
	}
}
