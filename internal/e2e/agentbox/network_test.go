package agentbox

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"syscall"
	"testing"

	"sallyport/internal/testenv"
)

func (h *home) wantArrivals(want ...string) {
	h.Helper()
	var got []string
	for _, a := range h.origin.Arrivals() {
		if a.Path != "/favicon.ico" {
			got = append(got, a.Path)
		}
	}
	if !slices.Equal(got, want) {
		h.Errorf("arrived: %q, want %q", got, want)
	}
}

func (h *home) addToPolicy(lines string) {
	h.Write(h, "conf/policy.yaml", h.Read(h, "conf/policy.yaml")+lines)
}

func TestOnlyDeclaredHostsAndPortsAreReached(t *testing.T) {
	asEachUser(t, func(t *testing.T, user *syscall.Credential) {
		h := newHome(t, user, "")
		_, model, _ := net.SplitHostPort(h.origin.ListenHTTP(t, "127.0.0.1:0"))
		_, other, _ := net.SplitHostPort(h.origin.ListenHTTP(t, "127.0.0.1:0"))
		h.addToPolicy(fmt.Sprintf("agent: {hosts: [api.test, '*.models.test'], ports: [%s]}\n", model))
		out := testenv.Run(h, h.boxed("python3", "tunnel.py", model, other), 0)
		testenv.Contains(t, out, "reaches only api.test, *.models.test, localhost:"+model, "agent: {hosts: [evil.test]}",
			"wildcard: HTTP/1.0 200", "direct: HTTP/1.0 200", "model: 200", "http: 403",
			"undeclared: HTTP/1.1 403 Sallyport refused this (host_not_declared)", "other port: [Errno 111]")
		h.wantArrivals("/wildcard", "/direct", "/model")
		if names := h.origin.Handshakes(); slices.Contains(names, "evil.test") {
			t.Errorf("handshakes: %q", names)
		}
		testenv.Contains(t, h.agentLayer(), "allowed  https://eu.models.test;", "allowed  tcp://localhost:"+model,
			"refused host_not_declared https://evil.test;", "refused host_not_declared https://docs.test;",
			"refused host_not_declared https://127.0.0.1:"+other, "refused port_not_allowed https://api.test:8443;",
			"refused host_mismatch https://api.test;", "refused not_https https://api.test;", "refused not_https http://api.test;")
	})
}

func TestATunnelToAPrivateAddressNeedsAllowPrivate(t *testing.T) {
	h := newHome(t, nil, "")
	head, _, _ := strings.Cut(h.Read(h, "conf/policy.yaml"), "upstream:")
	h.Write(h, "conf/policy.yaml", head+fmt.Sprintf("upstream: {resolve: {api.test: %q}}\nagent: {hosts: [api.test]}\n", h.origin.Addr()))
	testenv.Contains(t, testenv.Run(h, h.boxed("sh", "-c", "! curl -s --cacert conf/ca.pem https://api.test/"), 0), "allow_private")
	testenv.Contains(t, h.agentLayer(), "refused private_address https://api.test;")
	h.wantArrivals()
}

func TestClientsWorkUnchanged(t *testing.T) {
	h := newHome(t, nil, "agent: {hosts: [api.test]}\n")
	cmd := h.boxed("sh", "-c", `for host in api evil; do
		url=https://$host.test
		curl -s $url/curl
		"$0" -c "import httpx; httpx.get('$url/httpx')"
		"$0" -c "import requests; requests.get('$url/requests')"
		node -e "fetch('$url/fetch')"
	done; true`, testenv.Installed(t, ".tools/venv/bin/python"))
	for _, name := range []string{"CURL_CA_BUNDLE", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"} {
		cmd.Env = append(cmd.Env, name+"="+h.Path("conf/ca.pem"))
	}
	out := testenv.Run(h, cmd, 0)
	h.wantArrivals("/curl", "/httpx", "/requests", "/fetch")
	if record := h.agentLayer(); strings.Count(record, "refused host_not_declared https://evil.test;") != 4 {
		t.Errorf("want four refusals in:\n%s\n%s", record, out)
	}
}

func TestPlaywrightsOwnRequestsDoNotArrive(t *testing.T) {
	const script = `
		const { chromium } = require(process.argv[1]);
		(async () => {
			for (const start of [() => chromium.launch(), () => chromium.connectOverCDP(process.env.SALLYPORT_CDP_URL)]) {
				const browser = await start();
				const page = await browser.newPage();
				await page.goto("https://docs.test/page");
				await page.context().request.post("https://docs.test/request").catch(() => {});
				await page.route("**/routed", route => route.fetch().catch(() => {}).then(() => route.abort()));
				await page.goto("https://docs.test/routed").catch(() => {});
				await page.request.get("https://api.test/model");
				await browser.close();
			}
		})();`
	h := newHome(t, nil, "agent: {hosts: [api.test]}\n")
	cmd := h.boxed("node", "-e", script, testenv.NodeModules(t)+"/playwright")
	cmd.Env = append(cmd.Env, "NODE_EXTRA_CA_CERTS="+h.Path("conf/ca.pem"))
	testenv.Contains(t, testenv.Run(h, cmd, 0), "would go around the gate")
	h.wantArrivals("/page", "/model", "/page", "/model")
	if record := h.agentLayer(); strings.Count(record, "refused host_not_declared https://docs.test;") != 4 {
		t.Errorf("want four refusals in:\n%s", record)
	}
}

// The shim's port has no token, so only the check of the peer's uid can admit the client.
func TestTheShimsPortKnowsItsPeerInsideTheNamespace(t *testing.T) {
	asEachUser(t, func(t *testing.T, user *syscall.Credential) {
		h := newHome(t, user, "agent: {hosts: []}\n")
		out := testenv.Run(h, h.boxed("sh", "-c", `chrome --headless --remote-debugging-port=9222 2>&1 |
			{ grep -q DevTools; curl -s http://localhost:9222/json/version; touch asked; } &
			until [ -e asked ]; do sleep 0.05; done`), 0)
		testenv.Contains(t, out, "webSocketDebuggerUrl", "the agent has no network of its own")
	})
}

func TestServeSaysThatItCannotConfineAClient(t *testing.T) {
	h := newHome(t, nil, "agent: {hosts: []}\n")
	serve := testenv.Start(t, h.Sallyport(t, "serve", "--policy", "conf/policy.yaml", "--listen", "127.0.0.1:0", "--metrics", ""))
	said, _ := serve.Output.Next(t, "listening on")
	testenv.Contains(t, said, "`serve` cannot confine its clients")
	testenv.Check(t, serve.Signal(syscall.SIGTERM))
	serve.Exits(t, 0)
}
