package limits

import (
	"slices"
	"strings"
	"testing"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
)

// visitHog is an agent that exits with 0 as soon as it hears of a crash.
const visitHog = `
	const page = await (await chromium.launch()).newPage();
	page.on("crash", () => process.exit(0)).on("close", () => process.exit(0));
	await page.goto("https://site.test/hog").catch(() => process.exit(0));`

// homeWithoutCgroups belongs to a user to whom nothing is delegated.
func homeWithoutCgroups(t *testing.T, limits string) *testenv.Home {
	h := testenv.NewHome(t)
	h.User = testenv.Stranger(t)
	h.Write(t, "policy.yaml", "version: 1\nname: site\nhosts: {read: [site.test]}\nbrowser: {path: "+testenv.HeadlessShell(t)+"}\nlimits: "+limits)
	return h
}

var exit7 = []string{"sh", "-c", "exit 7"}

func TestRunExitsWith124WhenMemoryRunsOut(t *testing.T) {
	needLimits(t)
	for _, memory := range []string{"400MiB", "8MiB"} { // With the second, the browser cannot even start.
		h := testenv.NewHome(t)
		testenv.Run(t, h.Guarded(t, site(t, "{memory: "+memory+"}"), testenv.Playwright(t, visitHog)), 124, "limits: {memory: ", "cut_short")
		testenv.Run(t, h.Sallyport(t, "report", "last"), 0, ": cut_short\n", "(out_of_memory)")
		ends := slices.DeleteFunc(cdptest.Record(t, h.State()), func(line cdptest.Line) bool { return line.Type != "run_end" })
		if len(ends) != 1 || ends[0].Reason != "out_of_memory" {
			t.Errorf("%s: the run ended with %+v", memory, ends)
		}
	}
}

func TestWithoutCgroupsDefaultsWarnOnce(t *testing.T) {
	h := homeWithoutCgroups(t, "{}")
	if out := testenv.Run(t, h.Command(t, h.RunLine(t, exit7)...), 7); strings.Count(out, "cannot limit memory, cpus, pids") != 1 {
		t.Error("want one warning")
	}
}

func TestWithoutCgroupsASetLimitStopsTheStart(t *testing.T) {
	for key, value := range map[string]string{"memory": "2GiB", "cpus": "2", "pids": "1024"} {
		h, want := homeWithoutCgroups(t, "{"+key+": "+value+"}"), "sets limits."+key+", which cannot be enforced here"
		testenv.Run(t, h.Command(t, h.RunLine(t, exit7)...), 125, want)
		testenv.Run(t, h.Sallyport(t, "serve", "--policy", "policy.yaml", "--listen", "127.0.0.1:0", "--metrics", ""), 1, want)
	}
}
