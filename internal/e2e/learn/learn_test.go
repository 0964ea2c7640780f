package learn

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"sallyport/internal/demo/expenses"
	"sallyport/internal/testenv"
	"sallyport/internal/testenv/operator"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// task reads a guide that draws on two more hosts, then saves and submits a claim.
const task = `
	const browser = await chromium.launch();
	const context = await browser.newContext({recordHar: {path: "task.har"}});
	const page = await context.newPage();
	await page.goto("https://guide.test/guide?session=SECRET");
	await page.goto("https://expense.test/expenses/new");
	await page.fill("#purpose", "SECRET visit");
	await page.fill("#amount", "284.50");
	await page.selectOption("#approver", "finance");
	await page.click("#draft");
	await page.getByText("Draft saved").waitFor();
	await page.getByRole("button", {name: "Submit for approval"}).click();
	await page.waitForURL((url) => !url.pathname.endsWith("/new"));
	await context.close();
	await browser.close();`

type office struct {
	t      *testing.T
	home   *testenv.Home
	origin *testenv.Origin
	person *operator.Operator
}

// file runs the task under a policy, and approves its two presses.
func (o office) file(policy string) {
	o.t.Helper()
	policy += o.origin.Upstream(expenses.Host, "guide.test", "cdn.test", "ads.test")
	run := testenv.Start(o.t, o.home.Guarded(o.t, policy, testenv.Playwright(o.t, task)))
	for _, name := range []string{"Save draft", "Submit for approval"} {
		q := o.person.Await(nil)
		if q.Control.Name != name {
			o.t.Errorf("wanted %s, and was asked %s", name, q.Summary)
		}
		o.person.Approve(q.ID)
	}
	run.Exits(o.t, 0)
}

func (o office) learn(args ...string) string {
	o.t.Helper()
	draft, err := o.person.Try("learn", args...)
	if err != nil {
		o.t.Fatal(err)
	}
	o.t.Log(draft)
	for _, want := range []string{"read:\n    - \"guide.test\"", "write:\n    - \"expense.test\"", "assets:\n    - \"cdn.test\"", "#   ads.test (assets)", "/api/drafts/*"} {
		if !strings.Contains(draft, want) {
			o.t.Errorf("the draft lacks %q", want)
		}
	}
	if strings.Contains(draft, "SECRET") {
		o.t.Error("the draft holds a query or a field")
	}
	return draft
}

func TestTheSameTaskPassesUnderItsDraft(t *testing.T) {
	testenv.Chromium(t)
	site, mux := expenses.New(), http.NewServeMux()
	mux.Handle("/", site)
	mux.HandleFunc("/logo", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("/guide", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `<!doctype html><img src="https://cdn.test/logo"><img src="https://ads.test/logo">`)
	})
	home := testenv.NewHome(t)
	o := office{t: t, home: home, origin: testenv.NewOrigin(t, mux), person: operator.At(t, home.State())}

	o.file(fmt.Sprintf("version: 1\nname: wide\nhosts: {write: [%s, guide.test, cdn.test]}\n", expenses.Host))
	fromRecord, fromHAR := o.learn(), o.learn("--har", home.Path("task.har"))
	if !strings.Contains(fromRecord, `path: "/expenses"`) {
		t.Error("the approved write has no rule")
	}
	o.file(fromRecord)
	o.file(fromHAR)

	if books := site.Books(); books.Drafts != 3 || len(books.Claims) != 3 {
		t.Errorf("the site has %+v", books)
	}
	for _, arrival := range o.origin.Arrivals() {
		if arrival.Host == "ads.test" {
			t.Error("a draft admitted the host that was refused")
		}
	}
}
