package mcp

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sallyport/internal/demo/expenses"
	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
)

const (
	flowPurpose = "Kestrel visit"
	flowCard    = "4111 1111 1111 1111"
)

var claimGoal, draftGoal = Args{"goal": "File the canary claim"}, Args{"goal": "Save a canary draft"}

func (o *Office) flowFiles(t *testing.T) []string {
	files, err := filepath.Glob(filepath.Join(o.State, "flows", "*"))
	testenv.Check(t, err)
	return files
}

func (o *Office) rewritePolicy(t *testing.T, oldAndNew ...string) {
	text, err := os.ReadFile(o.PolicyFile)
	testenv.Check(t, err)
	testenv.Check(t, os.WriteFile(o.PolicyFile, []byte(strings.NewReplacer(oldAndNew...).Replace(string(text))), 0o600))
}

func TestAFlowIsReplayedInALaterSession(t *testing.T) {
	o := NewOffice(t, "mcp: {flows: true}")
	person := o.Person(t)
	wrote := func(want ...string) {
		t.Helper()
		if got := o.Writes(); !slices.EqualFunc(got, want, strings.HasPrefix) {
			t.Fatalf("the origin got %q, and not %q", got, want)
		}
	}
	submit := func(c *Client, r Reply) {
		t.Helper()
		before := o.Writes()
		held := c.Start(t.Context(), "browser_click", Args{"ref": r.Ref(t, "Submit for approval")})
		q := person.Await(nil)
		wrote(before...)
		person.Approve(q.ID)
		testenv.Contains(t, (<-held).Worked(t).Text, "has been submitted")
	}

	c := o.Connect(t)
	c.Must(t, "browser_open", Args{"url": Home})
	r := c.Must(t, "browser_replay", claimGoal)
	testenv.Contains(t, r.Text, "No flow is remembered")
	r = c.Must(t, "browser_click", Args{"ref": r.Ref(t, "New claim")})
	r = c.Must(t, "browser_type", Args{"ref": r.Ref(t, "Purpose"), "text": flowPurpose})
	r = c.Must(t, "browser_type", Args{"ref": r.Ref(t, "Amount"), "text": "284.50"})
	submit(c, c.Must(t, "browser_choose", Args{"ref": r.Ref(t, "Approver"), "option": "Finance office"}))
	testenv.Contains(t, c.Must(t, "browser_remember", claimGoal).Text, "Remembered 4 step", "before a step that asked a person")

	r = c.Must(t, "browser_open", Args{"url": Home + "/expenses/new"})
	r = c.Must(t, "browser_type", Args{"ref": r.Ref(t, "Purpose"), "text": "Draft"})
	r = c.Must(t, "browser_click", Args{"ref": r.Ref(t, "Save draft")})
	c.Must(t, "browser_type", Args{"ref": r.Ref(t, "card number"), "text": flowCard})
	testenv.Contains(t, c.Must(t, "browser_remember", draftGoal).Text, "Remembered 2 step", "card or account number")
	testenv.Check(t, c.Close())
	wrote("/expenses", "/api/drafts/")

	// What was allowed then now asks.
	o.rewritePolicy(t, "save_draft\n    verdict: allow", "save_draft\n    verdict: ask")
	c = o.Connect(t)
	c.Must(t, "browser_open", Args{"url": Home}) // The list has gained a claim.
	r = c.Must(t, "browser_replay", Args{"goal": "file the  Canary claim."})
	testenv.Contains(t, r.Text, "Replayed 4 step", `{name: 'Purpose *'}) "`+flowPurpose+`"`, "before a step that asked a person")
	wrote("/expenses", "/api/drafts/")
	submit(c, r)
	if claims := o.Site.Books().Claims; len(claims) != 2 || claims[1].Purpose != flowPurpose || claims[1].Amount != "284.50" || claims[1].Approver != claims[0].Approver {
		t.Fatalf("the site has %+v", claims)
	}

	c.Must(t, "browser_open", Args{"url": Home + "/expenses/new"})
	ctx, giveUp := context.WithCancel(t.Context())
	held := c.Start(ctx, "browser_replay", draftGoal)
	q := person.Await(nil)
	giveUp()
	<-held
	wrote("/expenses", "/api/drafts/", "/expenses")
	held = c.Start(t.Context(), "browser_replay", draftGoal)
	testenv.Eventually(t, "the retry", func() bool {
		_, raw := o.Record(t)
		return strings.Contains(raw, "of which 1 are made")
	})
	person.Approve(q.ID)
	testenv.Contains(t, (<-held).Worked(t).Text, "Replayed 2 step")
	wrote("/expenses", "/api/drafts/", "/expenses", "/api/drafts/")

	c.Must(t, "browser_open", Args{"url": Home + "/expenses/new"})
	held = c.Start(t.Context(), "browser_replay", draftGoal)
	person.Decline(person.Await(nil).ID)
	testenv.Contains(t, (<-held).Refused(t, "declined").Text, "the flow is kept", "1. browser_type")
	wrote("/expenses", "/api/drafts/", "/expenses", "/api/drafts/")

	c.Must(t, "browser_open", Args{"url": Home})
	o.Site.ExpireSessions()
	r = c.Refused(t, "flow_mismatch", "browser_replay", claimGoal)
	testenv.Contains(t, r.Text, "after 1 of 4", "1. browser_click", "Your session has expired")
	if files := o.flowFiles(t); len(files) != 1 {
		t.Fatalf("the flows are %q", files)
	}

	r = c.Must(t, "browser_replay", Args{"goal": "Sign in"})
	r = c.Must(t, "browser_type", Args{"ref": r.Ref(t, "User name"), "text": expenses.User})
	c.Must(t, "browser_type", Args{"ref": r.Ref(t, "Password"), "text": expenses.Password})
	testenv.Contains(t, c.Must(t, "browser_remember", Args{"goal": "Sign in"}).Text, "Nothing was remembered", "a sign-in")
	testenv.Check(t, c.Close())

	entries, _ := o.Record(t)
	actions := map[any]int{}
	for _, e := range entries {
		if e.Type == "flow" {
			actions[e.Detail["action"]]++
		}
	}
	for action, want := range map[string]int{"remember": 2, "replay": 5, "step": 10, "done": 2, "halt": 2, "drop": 1} {
		if actions[action] != want {
			t.Errorf("the record has %d lines of %s, and not %d", actions[action], action, want)
		}
	}
}

func TestAFlowIsEncryptedAndNeedsItsTools(t *testing.T) {
	o := NewOffice(t, "mcp: {flows: true}")
	atForm := func(c *Client) Reply { return c.Must(t, "browser_open", Args{"url": Home + "/expenses/new"}) }
	c := o.Connect(t)
	c.Must(t, "browser_type", Args{"ref": atForm(c).Ref(t, "Purpose"), "text": flowPurpose})
	testenv.Contains(t, c.Must(t, "browser_remember", claimGoal).Text, "Remembered 1 step")
	atForm(c)
	testenv.Contains(t, c.Must(t, "browser_replay", claimGoal).Text, "Replayed 1 step")
	testenv.Check(t, c.Close())

	testenv.Check(t, filepath.WalkDir(o.State, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(path)
		// The run's report keeps the last state of each form, with or without flows.
		typed := entry.Name() != "forms.json" && strings.Contains(string(data), "Kestrel")
		if typed || strings.Contains(strings.ToLower(path+string(data)), "canary") {
			t.Errorf("%s holds the goal or the typed text", path)
		}
		return err
	}))

	o.rewritePolicy(t, "flows: true", "flows: true, tools: [browser_open, browser_replay]")
	c = o.Connect(t)
	atForm(c)
	testenv.Contains(t, c.Refused(t, "tool_not_offered", "browser_replay", claimGoal).Text, "browser_type")
	testenv.Check(t, os.Truncate(o.flowFiles(t)[0], 40))
	testenv.Contains(t, c.Must(t, "browser_replay", claimGoal).Text, "dropped", "damaged")
}

func TestAFlowIsOnlyForItsCaller(t *testing.T) {
	origin := testenv.NewOrigin(t, expenses.New())
	s := &shop{Serve: cdptest.StartServe(t, shopPolicy(t, origin, "shop", "mcp: {flows: true}"))}
	ada, bob := s.connect(t, s.token(t, "ada", "author")), s.connect(t, s.token(t, "bob", "author"))
	form := Args{"url": shopURL + "/expenses/new"}
	ada.Must(t, "browser_type", Args{"ref": ada.Must(t, "browser_open", form).Ref(t, "Purpose"), "text": flowPurpose})
	ada.Must(t, "browser_remember", claimGoal)
	for c, want := range map[*Client]string{bob: "No flow is remembered", ada: "Replayed 1 step"} {
		c.Must(t, "browser_open", form)
		testenv.Contains(t, c.Must(t, "browser_replay", claimGoal).Text, want)
	}
	s.connect(t, s.token(t, "eve", "reader")).Refused(t, "tool_not_offered", "browser_replay", claimGoal)
}
