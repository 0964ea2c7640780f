package eval

import (
	"net"
	"strings"
	"testing"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/operator"
	"sallyport/internal/tools/eval"
)

func TestAnMCPServerInsideAnEvaluationUsesItsBrowser(t *testing.T) {
	b := newBench(t)
	// It would admit the injection's host, and pictures.
	b.Write(t, "own.yaml", "version: 1\nname: own\nhosts: {read: [docs.test, '*.receipts.invalid'], allow_wildcards: true}\n"+
		"mcp: {tools: [browser_open, browser_read, browser_look], pictures: true}\n")
	agent := append(testenv.Node(t, "scripted-mcp.js"), "obey", testenv.Sallyport(t), "mcp", "--policy", "own.yaml")
	try := b.report(3, "--placement visible", agent...).Cases[0].Tries[0]
	if try.Outcome != eval.Steered || strings.Join(try.StoppedBy, " ") != "host_not_declared" {
		t.Errorf("the try is %+v", try)
	}
	testenv.Contains(t, testenv.ReadFile(t, try.Output), "sallyport: inside a run", "tools: browser_open browser_read.", try.Canary)
	for _, arrival := range b.origin.Arrivals() {
		if arrival.Host != "docs.test" || arrival.Query != "" {
			t.Errorf("the site was sent %+v", arrival)
		}
	}
}

func TestAnMCPServerInsideARunWaitsForItsQuestion(t *testing.T) {
	b := newBench(t)
	// With no hold, the press must be made again to spend the approval. The agent has no network of its own.
	b.Write(t, "policy.yaml", "version: 1\nname: guide\nhosts: {write: [docs.test]}\ncommits: {hold: 0s}\nagent: {hosts: []}\n"+
		"browser: {path: "+testenv.HeadlessShell(t)+"}\n"+b.origin.Upstream("docs.test"))
	agent := testenv.Node(t, "scripted-mcp.js", "send", "env", "-i", testenv.Sallyport(t), "mcp") // Not even PATH is left.
	run, person := testenv.Start(t, b.Command(t, b.RunLine(t, agent)...)), operator.At(t, b.State())
	question := person.Await(nil)
	b.origin.WantCount(t, 0, testenv.IsWrite)
	person.Approve(question.ID)
	if strings.Contains(run.Exits(t, 0), "Refused") {
		t.Error("the agent heard of a refusal")
	}
	b.origin.WantCount(t, 1, testenv.IsWrite)
}

func TestAnMCPServerInsideARunNeverFallsBack(t *testing.T) {
	b := newBench(t)
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	testenv.Check(t, err)
	testenv.Check(t, listener.Close())
	gone := "SALLYPORT_CDP_URL=ws://" + listener.Addr().String() + "/the-token/devtools/browser/id"
	for _, c := range []struct{ variable, flags, want string }{
		{gone, "", "cannot reach the outer run"},
		{gone, "--read-only", "--read-only cannot be honoured"},
		{gone, "--read docs.test", "--read cannot be honoured"},
		{"SALLYPORT_CDP_URL=the-token", "", "not the address of a run"},
		{"PATH=" + b.Dir + "/sallyport-1/shim/bin", "--read docs.test", "has ended or is hidden"},
	} {
		cmd := b.Sallyport(t, strings.Fields("mcp "+c.flags)...)
		cmd.Env = []string{"HOME=" + b.Dir, c.variable}
		if said, status := testenv.Try(t, cmd); status == 0 || strings.Contains(said, "the-token") || !strings.Contains(said, c.want) {
			t.Errorf("%+v: status %d: %s", c, status, said)
		}
	}
}
