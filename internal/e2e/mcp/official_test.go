package mcp

import (
	"slices"
	"testing"

	"sallyport/internal/demo/expenses"
	"sallyport/internal/testenv"
)

func TestOfficialClientsFileAClaimWithOneApproval(t *testing.T) {
	for name, client := range map[string]func(testing.TB, string, ...string) []string{"mcp-expense.js": testenv.Node, "mcp_expense.py": testenv.Python} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o := NewOffice(t, "")
			agent := testenv.Start(t, o.home.Command(t, client(t, name, o.Command(t)...)...))
			q := o.Person(t).Await(nil)
			if q.Value("amount") != "284.50" || len(o.Site.Books().Claims) != 0 {
				t.Fatalf("before the approval: %s, %+v", q.Raw, o.Site.Books())
			}
			o.Person(t).Approve(q.ID)
			agent.Exits(t, 0, "handoff: stale_reference", "handoff: 284.50", "progress: Waiting for a person to answer question "+q.ID,
				"Your claim has been submitted")
			claims := o.Site.Books().Claims
			if len(claims) != 1 || claims[0] != (expenses.Claim{Number: claims[0].Number, Purpose: "Customer visit", Amount: "284.50", Approver: "finance"}) ||
				!slices.Equal(o.Writes(), []string{"/api/drafts/1", "/expenses"}) {
				t.Errorf("the site has %+v after %q", claims, o.Writes())
			}
			if lines := o.count(t); lines["answer"] != 1 || lines["handoff"] != 1 || lines["run_end"] != 1 {
				t.Errorf("the record has %v", lines)
			}
		})
	}
}
