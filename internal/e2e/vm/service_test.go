//go:build vm

package vm

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
	"sallyport/internal/testenv/operator"
)

const (
	unitCgroup = "/sys/fs/cgroup/system.slice/sallyport.service"

	formPage = `<!doctype html><title>Order</title>
<form method=post action=/order><input name=item value=tea><button>Place order</button></form>`
	// eatMemory would take 2 GiB, and fills it so that the kernel counts it.
	eatMemory = `window.kept = []; for (let i = 0; i < 64; i++) kept.push(new Uint8Array(32 << 20).fill(1)); kept.length`
)

// machine is what the steps share.
type machine struct {
	test   *testing.T
	origin *testenv.Origin
	page   *cdptest.Session // of one run that stays open from step to step
}

// TestPackagedService follows one installation from start to end.
func TestPackagedService(t *testing.T) {
	m := &machine{test: t, origin: testenv.NewOrigin(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		_, _ = io.WriteString(w, formPage)
	}))}
	for _, step := range []struct {
		name  string
		run   func(*testing.T)
		vital bool
	}{
		{"install", m.install, true},
		{"socket starts the unit", m.activate, true},
		{"security score", m.securityScore, false},
		{"outsider is refused", m.refuseOutsider, false},
		{"agent drives a page", m.drivePage, true},
		{"browser is confined", m.confined, false},
		{"only an approver approves", m.approve, false},
		{"memory limit ends one run", m.memoryLimit, false},
		{"reload", m.reload, false},
		{"run --connect", m.runConnect, false},
		{"watchdog is fed", m.watchdog, false},
		{"stop drains", m.drain, false},
		{"vault key as a credential", m.vaultCredential, false},
		{"restart after a crash", m.crash, false},
		{"doctor", m.doctor, false},
		{"demo", m.demo, false},
		{"rootless limits", m.rootless, false},
		{"upgrade restarts", m.upgrade, false},
		{"purge keeps records and policies", m.purge, false},
	} {
		if !t.Run(step.name, step.run) && step.vital {
			break
		}
	}
	if t.Failed() {
		journal, _ := try("root", "journalctl --no-pager -o short-monotonic -n 80 -u sallyport.service")
		t.Log(journal)
	}
}

func (m *machine) policy(name, more string) string {
	upstream := strings.Replace(m.origin.Upstream("shop.test", "late.test"), m.origin.CAFile(), "/etc/sallyport/ca.pem", 1)
	return "version: 1\nname: " + name + "\n" + more + "\n" + upstream
}

func (m *machine) arrived(method, host, path string) bool {
	return slices.ContainsFunc(m.origin.Arrivals(), func(a testenv.Arrival) bool {
		return a.Method == method && a.Host == host && a.Path == path
	})
}

func (m *machine) refuseOutsider(t *testing.T) {
	if status, body := get(t, outsider, serviceURL+"/p/example/json/version"); status != http.StatusForbidden {
		t.Errorf("%d: %s", status, body)
	}
}

func (m *machine) drivePage(t *testing.T) {
	write(t, policies+"/shop.yaml", m.policy("shop", "hosts: {write: [shop.test]}"))
	write(t, policies+"/small.yaml", m.policy("small", "hosts: {read: [shop.test]}\nlimits: {memory: 400MiB}"))
	root(t, "systemctl restart sallyport")

	m.page = connect(t, m.test, "shop").NewPage(t, "https://shop.test/")
	if title := m.page.Eval(t, "document.title"); title != "Order" {
		t.Errorf("the title is %q", title)
	}
	m.page.Eval(t, `fetch("https://late.test/undeclared", {mode: "no-cors"}).then(() => 0, () => 0)`)
	awaitRecord(t, "late.test")
	if m.arrived("GET", "late.test", "/undeclared") {
		t.Error("a request reached an undeclared host")
	}
}

// confined looks at a renderer from outside: the unit's hardening must not have cost it a layer.
func (m *machine) confined(t *testing.T) {
	testenv.Contains(t, contents(unitCgroup+"/*/memory.max"), "2147483648\n")
	testenv.Contains(t, contents(unitCgroup+"/*/pids.max"), "8192\n")
	testenv.Contains(t, contents(unitCgroup+"/*/cpu.max"), "200000 100000\n")
	renderers := 0
	for _, pid := range strings.Fields(contents(unitCgroup + "/sallyport-box-*/cgroup.procs")) {
		if !strings.Contains(contents("/proc/"+pid+"/cmdline"), "--type=renderer") {
			continue
		}
		renderers++
		// Its pids on the host, in the box, and in Chromium's own namespaces.
		if pids := strings.Fields(root(t, "sed -n 's/^NSpid://p' /proc/"+pid+"/status")); len(pids) < 3 {
			t.Errorf("a renderer has no pid namespace inside the box's: %v", pids)
		}
		filters := `$(sed -n 's/^Seccomp_filters://p' /proc/`
		root(t, "test "+filters+pid+"/status) -gt "+filters+property(t, "MainPID")+"/status)")
	}
	if renderers == 0 {
		t.Error("no renderer in a box's cgroup")
	}
}

func (m *machine) approve(t *testing.T) {
	submitted := make(chan struct{})
	go func() {
		defer close(submitted)
		_, _ = m.page.TryEval(`fetch("/order", {method: "POST", body: new URLSearchParams({item: "tea"})}).then(r => r.status)`)
	}()
	var open []operator.Question
	eventually(t, "the approver sees a question", func() bool {
		return json.Unmarshal([]byte(as(t, approver, "sallyport questions --json")), &open) == nil && len(open) > 0
	})
	if out, err := try(agent, "sallyport approve "+open[0].ID); err == nil {
		t.Errorf("the agent approved its own write: %s", out)
	}
	if m.arrived("POST", "shop.test", "/order") {
		t.Fatal("the write arrived without an approver")
	}
	as(t, approver, "sallyport approve "+open[0].ID)
	eventually(t, "the write arrives", func() bool { return m.arrived("POST", "shop.test", "/order") })
	<-submitted
	awaitRecord(t, approver+" (uid ")

	files, _ := filepath.Glob(stateDir + "/runs/*/audit.jsonl")
	for _, user := range []string{agent, approver} {
		if _, err := try(user, "cat "+files[0]); err == nil {
			t.Errorf("%s can read a record", user)
		}
	}
}

func (m *machine) memoryLimit(t *testing.T) {
	pid := property(t, "MainPID")
	greedy := connect(t, t, "small").NewPage(t, "https://shop.test/")
	if kept, err := greedy.TryEval(eatMemory); err == nil {
		t.Fatalf("the page got all %v blocks", kept)
	}
	awaitRecord(t, `"reason":"out_of_memory"`)
	if now := property(t, "MainPID"); now != pid {
		t.Errorf("the service was process %s and is %s", pid, now)
	}
	m.page.Navigate(t, "https://shop.test/survivor")
	if !m.arrived("GET", "shop.test", "/survivor") {
		t.Error("the other run no longer works")
	}
}

func (m *machine) reload(t *testing.T) {
	pid := property(t, "MainPID")
	write(t, policies+"/late.yaml", m.policy("late", "hosts: {read: [late.test]}"))
	root(t, "systemctl reload sallyport")
	served := func() bool {
		status, _ := get(t, agent, serviceURL+"/p/late/json/version")
		return status == http.StatusOK
	}
	eventually(t, "the new policy is served", served)

	write(t, policies+"/late.yaml", "version: 1\nname: late\nhots: {}\n")
	defer write(t, policies+"/late.yaml", m.policy("late", "hosts: {read: [late.test]}"))
	root(t, "systemctl reload sallyport")
	eventually(t, "the journal names the mistake", func() bool {
		return strings.Contains(root(t, "journalctl -u sallyport -p warning -o cat"), "hots")
	})
	if !served() || property(t, "MainPID") != pid {
		t.Error("a bad file ended the old policy or the service")
	}
	eventually(t, "the unit is active again", func() bool { return property(t, "ActiveState") == "active" })
}

// runConnect launches "chromium" by pipe, as Playwright does.
func (m *machine) runConnect(t *testing.T) {
	cmd := command(t.Context(), agent, "exec sallyport run --connect "+serviceURL+"/p/shop/ -- sh -c 'exec chromium --remote-debugging-pipe 3<&0 4>&1 >&2'")
	cmd.Stderr = t.Output()
	to, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	from, err := cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	client := cdptest.Pipe(t, from, to)
	client.NewPage(t, "https://shop.test/connected")
	awaitRecord(t, "shop.test/connected")
	_, _ = client.Call("Browser.close", nil) // the reply may lose the race with the end
	if err := cmd.Wait(); err != nil {
		t.Error(err)
	}
}

func (m *machine) watchdog(t *testing.T) {
	last := property(t, "WatchdogTimestampMonotonic")
	eventually(t, "the watchdog hears from the service", func() bool { return property(t, "WatchdogTimestampMonotonic") != last })
	if restarts := property(t, "NRestarts"); restarts != "0" {
		t.Errorf("systemd restarted the service %s times", restarts)
	}
}

func (m *machine) drain(t *testing.T) {
	root(t, "systemctl stop --no-block sallyport.service")
	eventually(t, "the service is not ready", func() bool {
		status, _ := get(t, outsider, metricsURL+"/readyz")
		return status == http.StatusServiceUnavailable
	})
	m.page.Eval(t, `fetch("/draining").then(r => r.status)`)
	if !m.arrived("GET", "shop.test", "/draining") {
		t.Error("a live run did not work during the drain")
	}
	eventually(t, "the unit has stopped", func() bool { return property(t, "ActiveState") != "deactivating" })
	if result := property(t, "Result"); result != "success" {
		t.Errorf("the unit ended with %s", result)
	}
	if _, err := os.Stat(unitCgroup); err == nil {
		t.Error("the unit's cgroup is left")
	}
	if starts, ends := strings.Count(records(), `"type":"run_start"`), strings.Count(records(), `"type":"run_end"`); starts == 0 || starts != ends {
		t.Errorf("%d runs started and %d ended", starts, ends)
	}
	as(t, "sallyport", "sallyport audit verify --state-dir "+stateDir)
}

func (m *machine) crash(t *testing.T) {
	root(t, "systemctl start sallyport")
	pid := property(t, "MainPID")
	root(t, "kill -KILL "+pid)
	eventually(t, "systemd has started it again", func() bool {
		return property(t, "MainPID") != pid && property(t, "ActiveState") == "active"
	})
	// This policy is served only with its limit in force.
	connect(t, t, "small").Must(t, "Target.getTargets", nil)
}
