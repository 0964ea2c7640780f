package agentbox

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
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
		out := testenv.Run(h, h.boxed("python3", "tunnel.py", model, other), noBrowser)
		testenv.Contains(t, out, "reaches only api.test, *.models.test, localhost:"+model, "agent: {hosts: [evil.test]}", "--agent-host evil.test", "--agent-port "+other,
			"wildcard: HTTP/1.0 200", "direct: HTTP/1.0 200", "model: 200", "http: 403",
			"undeclared: HTTP/1.1 403 Sallyport refused this (host_not_declared)", "other port: [Errno 111]")
		h.wantArrivals("/wildcard", "/direct", "/model")
		if names := h.origin.Handshakes(); slices.Contains(names, "evil.test") {
			t.Errorf("handshakes: %q", names)
		}
		testenv.Contains(t, h.agentLayer(), "allowed  https://eu.models.test;", "allowed  tcp://localhost:"+model,
			"refused host_not_declared https://evil.test;", "refused host_not_declared tcp://localhost:"+other,
			"refused host_not_declared https://127.0.0.1:"+other, "refused port_not_allowed https://api.test:8443;",
			"refused host_mismatch https://api.test;", "refused not_https https://api.test;", "refused not_https http://api.test;")
	})
}

func TestATunnelToAPrivateAddressNeedsAllowPrivate(t *testing.T) {
	h := newHome(t, nil, "")
	head, _, _ := strings.Cut(h.Read(h, "conf/policy.yaml"), "upstream:")
	h.Write(h, "conf/policy.yaml", head+fmt.Sprintf("upstream: {resolve: {api.test: %q}}\nagent: {hosts: [api.test]}\n", h.origin.Addr()))
	testenv.Contains(t, testenv.Run(h, h.boxed("sh", "-c", "! curl -s --cacert conf/ca.pem https://api.test/"), noBrowser), "allow_private")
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
	out := testenv.Run(h, cmd, noBrowser)
	h.wantArrivals("/curl", "/httpx", "/requests", "/fetch")
	if record := h.agentLayer(); strings.Count(record, "refused host_not_declared https://evil.test;") != 4 {
		t.Errorf("want four refusals in:\n%s\n%s", record, out)
	}
}

// Each address is a server of this test, or else one that the agent's namespace keeps to itself.
func TestWithNoOptionsTheAgentReachesOnlyItsModel(t *testing.T) {
	h := newHome(t, nil, "")
	plain := h.origin.ListenHTTP(t, "127.0.0.1:0")
	named, literal := h.origin.ListenHTTP(t, "127.0.0.1:0"), h.origin.ListenHTTP(t, "127.0.0.9:0")
	head, _, _ := strings.Cut(h.Read(h, "conf/policy.yaml"), "upstream:")
	h.Write(h, "conf/policy.yaml", head+fmt.Sprintf("upstream: {resolve: {gateway.test: %q, ollama: %q}}\n", h.origin.Addr(), named))
	// With no allow_private, only a host that a variable names may have such an address.
	const fetch = `for url; do curl -s -o /dev/null --cacert conf/ca.pem "$url"; done; true`
	urls := []string{"https://gateway.test/gateway", "http://" + plain + "/port", "http://ollama:11434/named", "http://" + literal + "/literal"}
	cmd := h.boxed(append([]string{"sh", "-c", fetch, "sh"}, urls...)...)
	cmd.Env = append(cmd.Env, "ANTHROPIC_BASE_URL=https://gateway.test", "OPENAI_BASE_URL=http://"+plain+"/v1", "OLLAMA_HOST=ollama", "VLLM_API_BASE=http://"+literal)
	testenv.Run(h, cmd, noBrowser, "reaches only well-known model providers, gateway.test")
	h.wantArrivals("/gateway", "/port", "/named", "/literal")

	h = newHome(t, nil, "")
	plain = h.origin.ListenHTTP(t, "127.0.0.1:0")
	_, port, _ := net.SplitHostPort(plain)
	urls = []string{"sh", "-c", fetch + "; curl -s --noproxy '*' http://db.test:5432 http://192.0.2.7:8000; true", "sh",
		"https://api.anthropic.com/provider", "https://evil.test/host", "http://" + plain + "/port"}
	cmd = h.boxed(urls...)
	cmd.Env = append(cmd.Env, "BASE_URL=https://evil.test")
	testenv.Run(h, cmd, noBrowser, "  --agent-host evil.test\n", "  --agent-port "+port+"\n", "  --agent-host tcp://db.test:5432\n", "  --agent-host tcp://192.0.2.7:8000\n")
	h.wantArrivals("/provider")
	testenv.Run(h, h.boxed(append([]string{"--agent-host", "evil.test", "--agent-port", port}, urls...)...), noBrowser)
	h.wantArrivals("/provider", "/provider", "/host", "/port")
}

func TestAnOpenNetworkIsAskedForAndReported(t *testing.T) {
	h := newHome(t, nil, "")
	address := "http://" + h.origin.ListenHTTP(t, "127.0.0.1:0")
	testenv.Run(h, h.boxed("--agent-network", "open", "curl", "-s", address+"/open"), noBrowser, "the agent's own traffic is not")
	h.wantArrivals("/open")
	testenv.Contains(t, h.report(), "agent.network")
}

func TestTheModelIsReachedThroughTheProxyInTheEnvironment(t *testing.T) {
	h := newHome(t, nil, "")
	asked := make(chan string, 1)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { asked <- r.Method + " " + r.Host }))
	defer proxy.Close()
	cmd := h.boxed("sh", "-c", "curl -s https://api.openai.com https://elsewhere.test; true")
	cmd.Env = append(cmd.Env, "HTTPS_PROXY="+proxy.URL)
	testenv.Run(h, cmd, noBrowser, "--agent-host elsewhere.test")
	if got := <-asked; got != "CONNECT api.openai.com:443" || len(asked) > 0 {
		t.Errorf("the proxy got %q and %d more", got, len(asked))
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
