package clients

import (
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
)

// newProxy takes every tunnel to the origin, and notes its host and credentials.
func (d *fixture) newProxy() (address string, tunnels *testenv.Journal[string]) {
	tunnels = &testenv.Journal[string]{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		tunnels.Add(r.Host + " " + r.Header.Get("Proxy-Authorization"))
		origin, err := net.Dial("tcp", d.origin.Addr())
		if err != nil {
			return
		}
		defer func() { _ = origin.Close() }()
		client, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		defer func() { _ = client.Close() }()
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(client, origin) }()
		_, _ = io.Copy(origin, client)
	}))
	d.Cleanup(server.Close)
	return server.URL, tunnels
}

func TestAClientsProxyIsThePolicysOrNothingIsSent(t *testing.T) {
	// The gate can reach app.test directly, and far.test only through a proxy.
	d := newFixture(t, "hosts: {read: [app.test, far.test]}\n"+testenv.AnyBrowser(t))
	ours, tunnels := d.newProxy()
	theirs, strays := d.newProxy()
	d.editPolicy("upstream:\n", fmt.Sprintf("upstream:\n  proxy: %q\n", strings.Replace(ours, "//", "//ada:hunter2@", 1)))
	output := d.playwright(fmt.Sprintf(`const [ours, theirs] = [%q, %q];
		const visit = async (opening, address) => {
			const opened = await opening;
			await (await opened.newPage()).goto("https://" + address);
			return opened;
		};
		const refused = (what, opening) => visit(opening, "app.test/direct").then(
			(opened) => opened.close(), (error) => console.log(what, error.message.match(/refused this \(\w+\)/)?.[0]));
		await refused("launch", chromium.launch({proxy: {server: theirs}}));
		await refused("socks", chromium.launch({proxy: {server: theirs.replace("http", "socks5")}}));
		await refused("pac", chromium.launch({args: ["--proxy-pac-url=" + theirs + "/pac"]}));
		const browser = await visit(chromium.launch({proxy: {server: ours, username: "ada", password: "hunter2"}}), "far.test/launch");
		await refused("context", browser.newContext({proxy: {server: theirs}}));
		await visit(browser.newContext({proxy: {server: ours}}), "far.test/context");
		await browser.close();`, ours, theirs))

	for _, what := range []string{"launch", "socks", "pac", "context"} {
		testenv.Contains(t, output, what+" refused this (proxy)")
	}
	testenv.Contains(t, output, fmt.Sprintf("upstream: {proxy: %q}", theirs))
	if got := d.arrivals("app.test", "/"); len(got) > 0 || len(strays.All()) > 0 {
		t.Errorf("traffic went out directly, or to a proxy that the policy does not name: %+v %v", got, strays.All())
	}
	d.arrival("far.test", "/launch")
	d.arrival("far.test", "/context")
	if want := "far.test:443 Basic " + base64.StdEncoding.EncodeToString([]byte("ada:hunter2")); !slices.Contains(tunnels.All(), want) {
		t.Errorf("the policy's proxy saw %v", tunnels.All())
	}
	if refused := d.refusals(); len(refused) != 4 || slices.ContainsFunc(refused, func(l cdptest.Line) bool { return l.Reason != "proxy" }) {
		t.Errorf("the record's refusals are %+v", refused)
	}
	if strings.Contains(d.lines("browser_start")[0].Raw, "--proxy-server") {
		t.Error("a proxy that is used was reported as dropped")
	}
}
