package report

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sallyport/audit"
)

var (
	startedAgent = details{"mode": "run", "command": "node"}
	browserStart = audit.Event{Type: "browser_start"}
)

func exited(status int) audit.Event {
	return audit.Event{Type: "run_end", Detail: details{"exit_status": status}}
}

func answer(id, status int) audit.Event {
	return audit.Event{Type: "response", Status: status, Detail: details{"request": id}}
}

func refusedAgent(target string) audit.Event {
	return audit.Event{Type: "blocked", Layer: "agent", Verdict: "refused", Reason: "host_not_declared", URL: target}
}

// ended is the report of a record that was closed after these events.
func ended(t *testing.T, start details, events ...audit.Event) *Report {
	t.Helper()
	state, w := record(t, start, events...)
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return Build(state, "run")
}

func TestOKMustBeEarned(t *testing.T) {
	type events = []audit.Event
	pay := write(1, "allowed", "https://a.test/pay")
	message := pay
	message.Method = "MESSAGE"
	broken := func(status int) audit.Event {
		e := answer(1, status)
		e.Reason, e.Message = "upstream_error", "connection reset"
		return e
	}
	early := func(reason string) audit.Event {
		e := exited(0)
		e.Reason, e.Message = reason, "Its words."
		return e
	}
	unstarted := audit.Event{Type: "browser_end", Message: "profile in use", Detail: details{"started": false}}
	serve, crash := details{"mode": "serve"}, audit.Event{Type: "browser_end", Message: "exit status 139"}
	for name, c := range map[string]struct {
		start        details
		events       events
		status, says string
	}{
		"an answered write":       {startedAgent, events{browserStart, pay, answer(1, 200), exited(0)}, OK, "1 sent"},
		"the site's own 502":      {startedAgent, events{browserStart, pay, answer(1, 502), exited(0)}, OK, "1 sent"},
		"a reply that broke off":  {startedAgent, events{browserStart, pay, broken(200), exited(0)}, OK, "1 sent"},
		"a message":               {startedAgent, events{browserStart, message, exited(0)}, OK, "1 sent"},
		"refused by its address":  {startedAgent, events{browserStart, pay, write(1, "refused", pay.URL), exited(0)}, OK, ""},
		"a service's client left": {serve, events{browserStart, {Type: "run_end"}}, OK, ""},
		"an idle MCP session":     {details{"mode": "mcp"}, events{browserStart, {Type: "run_end", Message: "Idle."}}, OK, ""},
		"a second launch worked":  {startedAgent, events{browserStart, unstarted, browserStart, exited(0)}, OK, ""},
		"a tab crashed":           {startedAgent, events{browserStart, {Type: "cdp", Method: "Inspector.targetCrashed", Message: "It crashed."}, exited(0)}, OK, "note: It crashed."},

		"no line of an answer": {startedAgent, events{browserStart, pay, exited(0)}, Unconfirmed, "no answer: POST https://a.test/pay"},
		"the browser left":     {startedAgent, events{browserStart, pay, answer(1, 0), exited(0)}, Unconfirmed, "Check at the site"},
		"the gate's own 502":   {startedAgent, events{browserStart, pay, broken(502), exited(0)}, Unconfirmed, "1 write"},
		"and out of memory":    {startedAgent, events{browserStart, pay, early("out_of_memory")}, Unconfirmed, "(out_of_memory)"},

		"out of memory":       {startedAgent, events{browserStart, crash, early("out_of_memory")}, CutShort, "(out_of_memory). Its words."},
		"a limit":             {startedAgent, events{browserStart, early("limit")}, CutShort, "(limit)"},
		"stopped":             {startedAgent, events{early("stopped")}, CutShort, "(stopped)"},
		"drained":             {serve, events{browserStart, {Type: "run_end", Reason: "draining"}}, CutShort, "(draining)"},
		"a reason of later":   {serve, events{browserStart, early("novel")}, CutShort, "(novel)"},
		"a lost link":         {startedAgent, events{browserStart, {Type: "run_end", Message: "The link was lost."}}, CutShort, "link was lost"},
		"it could not start":  {serve, events{{Type: "run_end", Message: "no space left"}}, CutShort, "no space left"},
		"no last line":        {startedAgent, events{browserStart}, CutShort, "could not close"},
		"a browser crashed":   {startedAgent, events{browserStart, crash, browserStart, exited(0)}, BrowserFailed, "exit status 139"},
		"the agent failed":    {startedAgent, events{browserStart, exited(7)}, AgentFailed, "exited with 7"},
		"a flag outranks all": {startedAgent, events{pay, {Type: "needs_review", Message: "Odd."}, early("limit")}, NeedsReview, "review: Odd."},

		"no browser":                 {startedAgent, events{exited(0)}, NoBrowser, "a daemon that was already running"},
		"an MCP session without one": {details{"mode": "mcp"}, events{{Type: "run_end"}}, NoBrowser, "asked for none"},
		"it failed first":            {startedAgent, events{exited(1)}, NoBrowser, "failed before its launch"},
		"its launch failed":          {startedAgent, events{{Type: "browser_error", Message: "port in use"}, exited(0)}, NoBrowser, "A launch failed: port in use"},
		"we refused its launch":      {startedAgent, events{{Type: "blocked", Layer: "sandbox", Verdict: "refused", Message: "no such proxy"}, exited(0)}, NoBrowser, "A launch failed: no such proxy"},
		"it did not come up":         {startedAgent, events{browserStart, unstarted, exited(0)}, NoBrowser, "A launch failed: profile in use"},
		"it lacked a host":           {startedAgent, events{refusedAgent("https://model.test"), exited(0)}, NoBrowser, "refused https://model.test, and may have given up"},
		"a browser for rent":         {startedAgent, events{refusedAgent("https://stats.test"), refusedAgent("https://browsers.test"), exited(0)}, NoBrowser, "https://browsers.test, which looks like a cloud browser"},
	} {
		r := ended(t, c.start, c.events...)
		ok := c.status == OK
		if r.Status != c.status || r.Succeeded() != ok || ok != (len(r.Problems) == 0) || !strings.Contains(r.Brief(), c.says) ||
			!strings.HasPrefix(r.Text(), "Run run: "+c.status+"\n") {
			t.Errorf("%s: want %s and %q, got\n%s%s", name, c.status, c.says, r.Brief(), r.Text())
		}
	}
	if (&Report{}).Succeeded() || Build(t.TempDir(), "missing").Succeeded() {
		t.Error("a report of nothing succeeded")
	}
}

func TestARunIsNotOKWhileItLivesOrOnceItIsKilled(t *testing.T) {
	live, _ := record(t, startedAgent, browserStart)
	killed := filepath.Join(t.TempDir(), "copy") // No writer holds the copy, as after a kill.
	if err := os.CopyFS(killed, os.DirFS(live)); err != nil {
		t.Fatal(err)
	}
	for want, r := range map[string]*Report{
		Running: Build(live, "run"), CutShort: Build(killed, "run"),
		OK: BuildEnding(live, "run", exited(0)), AgentFailed: BuildEnding(live, "run", exited(1)),
	} {
		if r.Status != want {
			t.Errorf("want %s, got %s", want, r.Text())
		}
	}
}

func TestTheReportSaysWhetherTheAgentsNetworkWasConfined(t *testing.T) {
	with := func(network string, more ...audit.Event) *Report {
		return ended(t, details{"command": "node", "agent_network": network}, append(more, browserStart, exited(0))...)
	}
	open := with("open")
	data, _ := json.Marshal(open)
	contains(t, string(data), `"agent_network":"open"`, `"status":"ok"`)
	for _, text := range []string{open.Text(), open.Brief()} {
		contains(t, text, "NOT confined", "what its own process sent is not counted")
	}
	if quiet := with("confined"); quiet.Brief() != "" || !strings.Contains(quiet.Text(), "own network was confined") {
		t.Errorf("got %s%s", quiet.Brief(), quiet.Text())
	}
	contains(t, ended(t, details{"mode": "serve"}).Text(), "Only the browser's traffic is counted")

	refused := with("confined", refusedAgent("https://evil.test"))
	data, _ = json.Marshal(refused)
	contains(t, string(data), `"layer":"agent"`)
	for _, text := range []string{refused.Text(), refused.Brief()} {
		contains(t, text, "1× host_not_declared: https://evil.test (from the agent's own process)")
	}
}
