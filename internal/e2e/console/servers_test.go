package console

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"net/http"
	"os/exec"
	"os/user"
	"strings"
	"syscall"
	"testing"
	"time"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
	"sallyport/internal/testenv/operator"
)

const hubSecret = "the-secret-of-the-hub-0123456789"

// cluster is three serves, whose consoles have TLS, and their hub. Each serve has an agent at one site.
type cluster struct {
	*testenv.Home // the hub's, and the people's
	origin        *testenv.Origin
	members       [3]*member
	cert, key     string
	hub           string // its address
}

type member struct {
	*cdptest.Serve
	name  string
	agent *cdptest.Session
}

func newCluster(t testing.TB) *cluster {
	c := &cluster{Home: testenv.NewHome(t), origin: testenv.NewOrigin(t, nil)}
	var roots *x509.CertPool
	c.cert, c.key, roots = testenv.Certificate(t, c.Dir)
	plain := http.DefaultTransport // The agents use it, and the certificate is also that of --listen.
	http.DefaultTransport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}
	t.Cleanup(func() { http.DefaultTransport = plain })
	c.Write(t, "secret", hubSecret+"\n")
	for i := range c.members {
		c.members[i] = c.startMember(t, "0.0.0.0:0")
	}
	c.issue(t, "ana@example.com")
	_, c.hub = c.startHub(t, "secret")
	return c
}

func consoleAddress(t testing.TB, p *testenv.Process) string {
	address, _, _ := strings.Cut(p.Output.After(t, "sallyport: console on "), ";")
	return address
}

func (c *cluster) startMember(t testing.TB, address string) *member {
	policy := fmt.Sprintf("version: 1\nname: notes\nhosts: {write: [notes.test]}\ncommits: {hold: 25s, self_approval: false}\nbrowser: {path: %q}\n%s",
		testenv.HeadlessShell(t), c.origin.Upstream("notes.test"))
	m := &member{Serve: cdptest.StartServe(t, policy, "--warm", "0", "--console", address, "--hub-secret-file", c.Path("secret"), "--tls-cert", c.cert, "--tls-key", c.key)}
	m.name = strings.TrimPrefix(consoleAddress(t, m.Process), "https://")
	m.agent = m.Connect(t).NewPage(t, "https://notes.test/")
	return m
}

func (c *cluster) startHub(t testing.TB, secretFile string) (hub *testenv.Process, address string) {
	args := []string{"hub", "--console", "127.0.0.1:0", "--secret-file", secretFile, "--ca-file", c.cert}
	for _, m := range c.members {
		args = append(args, "--server", "https://"+m.name)
	}
	hub = testenv.Start(t, c.Sallyport(t, args...))
	return hub, consoleAddress(t, hub)
}

// issue puts a person's token in a file of their name.
func (c *cluster) issue(t testing.TB, name string) {
	secret, err := c.Sallyport(t, "token", "create", name, "--role", "approver").Output()
	testenv.Check(t, err)
	c.Write(t, name, string(secret))
}

func (c *cluster) as(t testing.TB, person string, args ...string) *exec.Cmd {
	return c.Sallyport(t, append(args, "--hub", c.hub, "--token-file", person)...)
}

func (c *cluster) ana(t testing.TB, args ...string) *exec.Cmd {
	return c.as(t, "ana@example.com", args...)
}

func (m *member) write(t testing.TB, path string) {
	m.agent.Eval(t, fmt.Sprintf(`void fetch(%q, {method: "POST", body: new URLSearchParams({text: "hello"})})`, path))
}

// ask has an agent write, and returns the question's id as the hub lists it.
func (c *cluster) ask(t testing.TB, m *member, path string) (id string) {
	t.Helper()
	m.write(t, path)
	testenv.Eventually(t, "a question about "+path, func() bool {
		var open []struct {
			ID, Server string
			Request    struct{ URL string }
		}
		listed, err := c.ana(t, "questions", "--json").Output()
		testenv.Check(t, err)
		testenv.Check(t, json.Unmarshal(listed, &open))
		for _, q := range open {
			if strings.HasSuffix(q.Request.URL, path) && q.Server == m.name {
				id = q.ID
			}
		}
		return id != ""
	})
	return id
}

func (m *member) recorded(t *testing.T, id, by string) {
	t.Helper()
	line := m.WaitRecord(t, func(l cdptest.Line) bool { return l.Type == "answer" && strings.Contains(l.Raw, id) })
	if !strings.HasPrefix(line.Detail("by"), by) {
		t.Errorf("the record does not name %q: %s", by, line.Raw)
	}
}

func TestOneConsoleAnswersForThreeServers(t *testing.T) {
	c, browser := newCluster(t), newPerson(t)
	first, second, third := c.members[0], c.members[1], c.members[2]
	one, two, three := c.ask(t, first, "/one"), c.ask(t, second, "/two"), c.ask(t, third, "/three")
	testenv.Run(t, c.ana(t, "questions"), 0, "On server "+first.name, "sallyport approve "+two+" --run ", "/three")
	testenv.Run(t, c.ana(t, "runs"), 0, first.name, second.name, third.name)

	t.Log("the runs' starter, a stranger and a hub with another secret are refused")
	starter, err := user.Current()
	testenv.Check(t, err)
	c.issue(t, starter.Username)
	testenv.Run(t, c.as(t, starter.Username, "approve", one), 1, "self_approval")
	c.Write(t, "stranger", "sallyport_person_"+strings.Repeat("a", 52))
	testenv.Run(t, c.as(t, "stranger", "approve", one), 1, "bad_token")
	testenv.Run(t, c.ana(t, "approve", one, "--run", "another"), 1, "no question")
	other := *c
	c.Write(t, "wrong", "not-the-secret-0123456789")
	otherHub, address := c.startHub(t, "wrong")
	other.hub = address
	testenv.Run(t, other.ana(t, "approve", one), 1, first.name+" is down", "bad_hub")
	c.origin.WantCount(t, 0, testenv.IsWrite)
	c.Write(t, "wrong", hubSecret)
	testenv.Check(t, otherHub.Signal(syscall.SIGHUP))
	otherHub.Output.Line(t, "", first.name+" is up")

	t.Log("a server that drains is answered by command")
	testenv.Check(t, first.Process.Signal(syscall.SIGTERM))
	first.WaitLog(t, "draining")
	testenv.Run(t, c.ana(t, "approve", one), 0, "approved by ana@example.com")
	c.origin.WaitFor(t, testenv.WriteTo("/one"))
	first.recorded(t, one, "ana@example.com with personal token ")

	t.Log("another person answers in the console")
	c.issue(t, "bo")
	link, err := c.as(t, "bo", "console").Output()
	testenv.Check(t, err)
	browser.does(t, `
		await page.goto(new URL(args[0]).origin);
		await expect(page.locator("pre")).toContainText("sallyport console --hub " + new URL(args[0]).origin);
		await page.goto(args[0]);
		await expect(page).toHaveTitle(/^\(2\) /);
		await page.goto(args[1]);
		await card.filter({hasText: "notes.test/two"}).getByRole("button", {name: "Approve", exact: true}).click();
		await expect(page).toHaveTitle(/^\(1\) /);
		await expect(page.locator(".servers")).toBeEmpty()`, strings.TrimSpace(string(link)), c.hub+"/questions/"+two)
	c.origin.WaitFor(t, testenv.WriteTo("/two"))
	second.recorded(t, two, "bo in the console, by personal token ")

	t.Log("a server that is down is shown as down, and the others go on")
	testenv.Check(t, third.Process.Kill())
	browser.does(t, `
		await expect(page.locator(".servers")).toContainText("Server " + args[0] + " is down");
		await expect(page).toHaveTitle(/^\(1\) /);
		await page.locator(".row", {hasText: args[1]}).click();
		await expect(card).toContainText("Its server is down");
		await expect(button("Decline")).toBeDisabled();
		await expect(page.locator(".queue")).toContainText("Not known");
		await photograph("server-down");
		await fitsPhone()`, third.name, three)
	testenv.Run(t, c.ana(t, "questions"), 0, third.name+" is down", "No question is open on the servers that replied")
	testenv.Run(t, c.ana(t, "approve", three), 1, "server_down")
	declined := c.ask(t, second, "/declined")
	testenv.Run(t, c.ana(t, "decline", declined), 0)
	second.recorded(t, declined, "ana@example.com ")

	t.Log("it comes back")
	third = c.startMember(t, strings.Replace(third.name, "127.0.0.1", "0.0.0.0", 1))
	testenv.Run(t, c.ana(t, "approve", c.ask(t, third, "/again")), 0)
	c.origin.WaitFor(t, testenv.WriteTo("/again"))
	run := operator.At(t, third.StateDir).Runs()[0].ID
	browser.does(t, `
		await expect(page.locator(".servers")).toBeEmpty();
		await page.goto(args[0] + "/runs");
		await page.locator('a[href="/runs/' + args[1] + '"]').first().click();
		await expect(page.locator("canvas")).toBeVisible();
		await expect(page.locator("main")).toContainText("/again")`, c.hub, run)
	testenv.Run(t, c.ana(t, "stop", run), 0, "was stopped by ana@example.com")
	c.origin.WantCount(t, 3, testenv.IsWrite)
	if logs := first.Stderr() + otherHub.Output.String(); strings.Contains(logs, hubSecret) || strings.Contains(logs, "not-the-secret") {
		t.Errorf("a secret is in a log:\n%s", logs)
	}
}

// BenchmarkAnswerByCommand times from an agent's write, through `questions` and `decline`, to the refusal at its page.
func BenchmarkAnswerByCommand(b *testing.B) {
	c := newCluster(b)
	m := c.members[0]
	for way, command := range map[string]func(testing.TB, ...string) *exec.Cmd{
		"direct": func(t testing.TB, args ...string) *exec.Cmd {
			return c.Sallyport(t, append(args, "--state-dir", m.StateDir)...)
		},
		"hub": c.ana,
	} {
		b.Run(way, func(b *testing.B) {
			var took []float64
			for b.Loop() {
				began := time.Now()
				m.agent.Eval(b, fmt.Sprintf(`void (window.sent = fetch("/%s/%d", {method: "POST", body: "a"}).catch(() => {}))`, way, len(took)))
				var open []struct{ ID string }
				for len(open) == 0 {
					listed, err := command(b, "questions", "--json").Output()
					testenv.Check(b, err)
					testenv.Check(b, json.Unmarshal(listed, &open))
				}
				testenv.Run(b, command(b, "decline", open[0].ID), 0)
				m.agent.Eval(b, `sent.then(() => {})`)
				took = append(took, float64(time.Since(began).Microseconds())/1000)
			}
			report(b, took)
		})
	}
}
