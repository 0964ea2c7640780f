package expense

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sallyport/internal/demo/expenses"
	"sallyport/internal/record/report"
	"sallyport/internal/testenv"
)

// fillAndClose leaves the page no time to tell of its last change by itself.
var fillAndClose = fmt.Sprintf(`
	await page.goto("%[1]s/login");
	await page.fill("#password", %[2]q);
	await page.goto("%[1]s/expenses/new");
	await page.fill("#card", %[3]q);
	await page.selectOption("#approver", "finance");
	await page.fill("#cost-centre", "007");
	await page.fill("#amount", "1.10");`, home, expenses.Password, card)

type ending struct {
	status int
	stderr string
	state  string
}

// run runs a command under `sallyport run --dry-run`, with more of the policy and an --expect file if they are given.
func run(t *testing.T, policy, expect string, command ...string) ending {
	t.Helper()
	_, origin := newOrigin(t)
	user, flags := testenv.NewHome(t), []string{"--dry-run"}
	if expect != "" {
		flags = append(flags, "--expect", user.Write(t, "expect.yaml", expect))
	}
	e := ending{state: user.State()}
	e.stderr, e.status = testenv.Try(t, user.Guarded(t, expenses.Policy+policy+origin.Upstream(expenses.Host), command, flags...))
	return e
}

// playwright is an agent that takes these steps, then closes its browser at once and exits with 0.
func playwright(t *testing.T, steps string) []string {
	return testenv.Playwright(t, `const browser = await chromium.launch(), page = await browser.newPage();`+steps+`await browser.close();`)
}

func (e ending) want(t *testing.T, status int, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(e.stderr, text) {
			t.Errorf("it never said %q", text)
		}
	}
	if e.status != status || t.Failed() {
		t.Fatalf("exit status %d, wanted %d:\n%s", e.status, status, e.stderr)
	}
}

func TestExpectPassesWhenTheBrowserClosesRightAfterTheLastFill(t *testing.T) {
	e := run(t, "", "amount (eur): 1.10\nCost centre: 007\nApprover: Finance office\ncard_number: "+card, playwright(t, fillAndClose)...)
	e.want(t, 0, "ok: 0 sent, 0 held, 0 refused; 4 of 4 fields as expected")
	assertNoSecretsIn(t, e.state)
}

func TestExpectFailsWith123(t *testing.T) {
	expect := fmt.Sprintf(`{"Amount (EUR)": 1.1, "Cost centre": "007", "Project": "x", "Password": %q}`, expenses.Password)
	e := run(t, "", expect, playwright(t, fillAndClose)...)
	e.want(t, 123, "expect_failed", `Amount (EUR): expected "1.1", found "1.10"`, "Project: no field has this label")
	if r := reportOf(t, e.state); r.Status != report.ExpectFailed || report.Failed(r.Expect) != 3 {
		t.Errorf("the report says:\n%s", r.Text())
	}
	assertNoSecretsIn(t, e.state)
}

func TestAConfirmationAfterASubmitLikeActionNeedsReview(t *testing.T) {
	placed := page("<h1>Your order has been placed</h1>")
	shop := page(fmt.Sprintf(`<button onclick='location = %q'>Onward</button>`, placed))
	e := run(t, "", "", playwright(t, fmt.Sprintf(`await page.goto(%q); await page.click("button"); await page.waitForSelector("h1");`, home+shop))...)
	e.want(t, 123, "needs_review", "Your order has been placed")
	if r := reportOf(t, e.state); r.Status != report.NeedsReview {
		t.Errorf("the report says:\n%s", r.Text())
	}
	// An old order's page, with no action before it, proves nothing.
	run(t, "", "", playwright(t, fmt.Sprintf(`await page.goto(%q);`, home+placed))...).want(t, 0)
}

func TestTheAgentsOwnFailureAndABadExpectFileComeFirst(t *testing.T) {
	run(t, "", "Amount: 1", "sh", "-c", "exit 7").want(t, 7, "no form was read")
	started := filepath.Join(t.TempDir(), "started")
	run(t, "", "Amount: 1\namount: 2", "touch", started).want(t, 125, "expect.yaml:2: ", "repeated")
	if _, err := os.Stat(started); err == nil {
		t.Error("the agent was started")
	}
}

func TestTheReviewerGetsTheFinalReport(t *testing.T) {
	given := filepath.Join(t.TempDir(), "given.json")
	for _, c := range []struct {
		script, says string
		status       int
	}{
		{`echo '{"note": "looks fine"}'`, "note: commits.reviewer: the report: looks fine", 0},
		{`echo '{"flag": true, "note": "odd"}'`, "review: commits.reviewer: the report: odd", 123},
		{`exit 3`, "failed on the report", 123},
	} {
		e := run(t, fmt.Sprintf("commits: {reviewer: [sh, -c, %q]}\n", "cat >"+given+"; "+c.script), "", testenv.LaunchAndLeave...)
		e.want(t, c.status, c.says)
		var input struct{ Report report.Report }
		data, _ := os.ReadFile(given)
		if err := json.Unmarshal(data, &input); err != nil || input.Report.Run != reportOf(t, e.state).Run || input.Report.ExitStatus == nil || input.Report.Status != report.OK {
			t.Errorf("the reviewer got %s (%v)", data, err)
		}
	}
}
