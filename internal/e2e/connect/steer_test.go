package connect

import (
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"sallyport/internal/testenv"
)

func TestTheServiceSteersAConnectedAgent(t *testing.T) {
	s := newSite(t, "")
	c := s.connect(t, nil, playwright(t, `
		const next = (step) => (console.log("ready for", step), require("events").once(process.stdin, "data"));
		await next("pause");
		await page.fill("#item", "coffee", {timeout: 1000});
		await next("reload");
		await page.goto("https://shop.test/later").catch(() => {});
		process.stdin.destroy();`)...)
	c.Output.Line(t, "", "ready for pause")
	run := s.operator(t).Runs()[0].ID
	s.operator(t).Pause(run)
	c.Tell(t, "")
	time.Sleep(1300 * time.Millisecond) // The time that passes is what is tested: fill allows 1 s.
	if strings.Contains(c.Output.String(), "ready for reload") {
		t.Error("the agent acted during the pause")
	}
	s.operator(t).Resume(run)
	c.Output.Line(t, "", "ready for reload")

	text := testenv.ReadFile(t, s.PolicyFile)
	testenv.Check(t, os.WriteFile(s.PolicyFile, []byte(strings.Replace(text, "write: [shop.test]", "write: [api.test]", 1)), 0o600))
	testenv.Check(t, s.Process.Signal(syscall.SIGHUP))
	s.wantRecord(t, `"type":"reload"`)
	c.Tell(t, "")
	c.finish(0, "blocked GET https://shop.test/later")
	s.origin.WantCount(t, 1, func(a testenv.Arrival) bool { return a.Host == "shop.test" }) // Only the first page.
}
