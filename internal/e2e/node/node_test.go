//go:build vm

package node

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
	"sallyport/internal/testenv/operator"
)

const (
	service     = "sallyport.sallyport.svc"
	podsService = "sallyport-pods.sallyport.svc"
	hubPod      = "-l app.kubernetes.io/name=sallyport-hub"

	// site is where the cluster's DNS puts every name under .test. To the gate and the NetworkPolicy it is public.
	site = "203.0.113.10"
)

// cluster is what the steps share.
type cluster struct {
	test       *testing.T
	home       *testenv.Home
	origin     *testenv.Origin
	forwarding *testenv.Process
	first      *agentRun // in sallyport-0, open from step to step
}

// TestManifestsOnANode follows one installation from start to end.
func TestManifestsOnANode(t *testing.T) {
	c := &cluster{test: t, home: testenv.NewHome(t), origin: testenv.NewOrigin(t, http.HandlerFunc(titleBySender))}
	c.addAddress(t, site)
	c.origin.ListenHTTPS(t, site+":443")
	t.Setenv("SALLYPORT_HUB", "http://127.0.0.1:9224")
	t.Setenv("SALLYPORT_HUB_TOKEN_FILE", c.home.Path("ana.token"))
	for _, step := range []struct {
		name  string
		run   func(*testing.T)
		vital bool
	}{
		{"node joins", c.join, true},
		{"the manual's commands install it", c.install, true},
		{"approver signs in", c.signIn, true},
		{"agent drives a page", c.drivePage, true},
		{"browser is confined", c.confined, false},
		{"hub approves and declines", c.answer, false},
		{"network policy", c.fence, false},
		{"changed policy binds a live run", c.reload, false},
		{"drain", c.drain, true},
		{"new pod has the records", c.replace, false},
		{"new hub has the tokens", c.replaceHub, false},
	} {
		if !t.Run(step.name, step.run) && step.vital {
			break
		}
	}
	if t.Failed() {
		state, _ := c.shell(t, "kubectl get pods -A -o wide; kubectl get events -A --field-selector type=Warning;"+
			"kubectl -n sallyport logs --prefix --tail 30 -l app.kubernetes.io/name").CombinedOutput()
		t.Logf("%s", state)
	}
}

// titleBySender gives each page the address of the pod that asked for it.
func titleBySender(w http.ResponseWriter, r *http.Request) {
	sender, _, _ := net.SplitHostPort(r.RemoteAddr)
	w.Header().Set("Content-Type", "text/html")
	_, _ = fmt.Fprintf(w, "<!doctype html><title>%s</title>", sender)
}

func (c *cluster) addAddress(t *testing.T, address string) {
	c.run(t, "ip address replace "+address+"/32 dev lo")
}

type agentRun struct {
	process *testenv.Process
	browser *cdptest.Client
	page    *cdptest.Session
}

// connect starts a run from the agent's pod for as long as owner lasts, and checks which pod serves it.
// The agent launches "chromium" by pipe, as Playwright does, and the pipe's other end is here.
func (c *cluster) connect(t, owner *testing.T, host, pod string) *agentRun {
	t.Helper()
	cmd := c.shell(t, "exec kubectl -n agents exec -i agent -- sallyport run --connect https://"+host+":9222/p/shop/ "+
		"--token-file /etc/agent/token --ca-file /etc/agent/ca.crt -- sh -c 'exec chromium --remote-debugging-pipe 3<&0 4>&1 >&2'")
	from, err := cmd.StdoutPipe()
	testenv.Check(t, err)
	r := &agentRun{process: testenv.Start(owner, cmd)}
	r.browser = cdptest.Pipe(owner, from, r.process.Stdin)
	r.page = r.browser.NewPage(t, "https://shop.test/")
	if sender, want := r.page.Eval(t, "document.title"), c.field(t, pod, ".status.podIP"); sender != want {
		t.Fatalf("the origin heard from %v, and %s is %s", sender, pod, want)
	}
	return r
}

func (r *agentRun) end(t *testing.T) {
	_, _ = r.browser.Call("Browser.close", nil) // The reply may lose the race with the end.
	r.process.Exits(t, 0)
}

// read has the page ask for an address, and tells whether that reached the origin.
func (c *cluster) read(t *testing.T, r *agentRun, host, path string) bool {
	r.page.Eval(t, fmt.Sprintf(`fetch("https://%s%s", {mode: "no-cors"}).then(() => 0, () => 0)`, host, path))
	return len(c.origin.Matching(func(a testenv.Arrival) bool { return a.Host == host && a.Path == path })) > 0
}

// write has the page post to a path, and answers at the hub. The write must wait for that, and follow it.
func (c *cluster) write(t *testing.T, r *agentRun, path string, approve bool) {
	t.Helper()
	settled := make(chan struct{})
	go func() {
		defer close(settled)
		_, _ = r.page.TryEval(`fetch("` + path + `", {method: "POST", body: new URLSearchParams({item: "tea"})}).then(r => r.status)`)
	}()
	var question operator.Question
	retry(t, testenv.Patience, "a question about "+path, func() error {
		var open []operator.Question
		out, err := c.home.Sallyport(t, "questions", "--json").Output()
		err = errors.Join(err, json.Unmarshal(out, &open))
		for _, question = range open {
			if strings.HasSuffix(question.Request.URL, path) {
				return nil
			}
		}
		return errors.Join(err, fmt.Errorf("open now: %+v", open))
	})
	c.origin.WantCount(t, 0, testenv.WriteTo(path))
	want := 0
	if approve {
		testenv.Run(t, c.home.Sallyport(t, "approve", question.ID, "--run", question.Run), 0)
		want = 1
		if body := c.origin.WaitFor(t, testenv.WriteTo(path)).Body; string(body) != "item=tea" {
			t.Errorf("the origin got %q", body)
		}
	} else {
		testenv.Run(t, c.home.Sallyport(t, "decline", question.ID, "--run", question.Run), 0)
	}
	<-settled
	c.origin.WantCount(t, want, testenv.WriteTo(path))
}

func (c *cluster) drivePage(t *testing.T) {
	c.first = c.connect(t, c.test, "sallyport-0."+podsService, "sallyport-0")
	if !c.read(t, c.first, "old.test", "/declared") || c.read(t, c.first, "other.test", "/undeclared") {
		t.Errorf("only the declared host should be reached: %v", c.origin.Arrivals())
	}
}

// confined looks at the renderers from the pod: each has a pid there, in the box, and in Chromium's own sandbox.
func (c *cluster) confined(t *testing.T) {
	renderers := c.run(t, `kubectl -n sallyport exec sallyport-0 -- sh -c `+
		`'for p in $(grep -las -e "--type=[r]enderer" /proc/[0-9]*/cmdline); do sed -n "s/^NSpid://p" ${p%/*}/status; done'`)
	for pids := range strings.SplitSeq(renderers, "\n") {
		if len(strings.Fields(pids)) < 3 {
			t.Errorf("a renderer's pids are %q", pids)
		}
	}
}

func (c *cluster) answer(t *testing.T) {
	second := c.connect(t, t, "sallyport-1."+podsService, "sallyport-1")
	c.write(t, c.first, "/approved-0", true)
	c.write(t, second, "/approved-1", true)
	c.write(t, second, "/declined", false)
	second.end(t)
	c.run(t, "kubectl -n sallyport logs sallyport-1 | grep 'ana\\b'", "approved", "declined")
}

func (c *cluster) reload(t *testing.T) {
	c.writePolicy(t, "{write: [shop.test]}")
	c.run(t, "kubectl apply -k deploy/kubernetes")
	c.await(t, testenv.Patience, "kubectl -n sallyport logs sallyport-0 | grep -i reloaded")
	if !c.read(t, c.first, "shop.test", "/kept") || c.read(t, c.first, "old.test", "/removed") {
		t.Errorf("only the host that is left should be reached: %v", c.origin.Arrivals())
	}
}

// drain takes one pod at a time off the node, since the other has nowhere to go.
func (c *cluster) drain(t *testing.T) {
	const drain = "exec kubectl drain guest --delete-emptydir-data --pod-selector statefulset.kubernetes.io/pod-name="
	log := testenv.Start(t, c.shell(t, "exec kubectl -n sallyport logs --follow sallyport-0"))
	draining := testenv.Start(t, c.shell(t, drain+"sallyport-0"))
	c.await(t, testenv.Patience, "kubectl -n sallyport wait --for condition=Ready=false --timeout 1m pod sallyport-0")

	t.Log("the budget keeps the other pod")
	refused := testenv.Start(t, c.shell(t, drain+"sallyport-1"))
	refused.Output.Line(t, "", "disruption budget")
	refused.End()

	t.Log("the live run goes on, and the hub answers for it")
	c.write(t, c.first, "/draining", true)

	t.Log("the Service gives a new run to the other pod")
	c.connect(t, t, service, "sallyport-1").end(t)

	t.Log("the pod ends with its last run")
	if !c.read(t, c.first, "shop.test", "/last") {
		t.Error("the drain ended the live run")
	}
	c.first.end(t)
	draining.Exits(t, 0, "drained")
	log.Exits(t, 0, `"run_end"`)
}

func (c *cluster) replace(t *testing.T) {
	c.run(t, "kubectl uncordon guest")
	c.awaitReady(t, "sallyport", "sallyport-0")
	c.run(t, "kubectl -n sallyport exec sallyport-0 -- sallyport audit verify")
	c.run(t, "kubectl -n sallyport exec sallyport-0 -- sallyport report last", "/draining", "ana")
	again := c.connect(t, t, "sallyport-0."+podsService, "sallyport-0")
	c.write(t, again, "/replaced", true)
	again.end(t)
	if restarts := c.field(t, "-l app.kubernetes.io/name", "..restartCount"); restarts != "0 0 0" {
		t.Errorf("the containers restarted: %s", restarts)
	}
}

func (c *cluster) replaceHub(t *testing.T) {
	c.forwarding.End()
	c.run(t, "kubectl -n sallyport delete pod "+hubPod)
	c.awaitReady(t, "sallyport", hubPod)
	c.forward(t)
	c.await(t, testenv.Patience, testenv.Sallyport(t)+" runs")
}
