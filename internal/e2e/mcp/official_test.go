package mcp

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"sallyport/internal/demo/expenses"
	"sallyport/internal/testenv"
)

func TestOfficialClientsFileAClaimWithOneApproval(t *testing.T) {
	type way struct {
		program string
		byForm  bool
	}
	ways := []way{{"mcp-expense.js", true}, {"mcp_expense.py", false}}
	if testenv.Full() {
		ways = append(ways, way{"mcp-expense.js", false}, way{"mcp_expense.py", true})
	}
	for _, w := range ways {
		t.Run(fmt.Sprint(w), func(t *testing.T) {
			t.Parallel()
			o, client := NewOffice(t, ""), testenv.Node
			if strings.HasSuffix(w.program, ".py") {
				client = testenv.Python
			}
			cmd := o.home.Command(t, client(t, w.program, o.Command(t)...)...)
			if w.byForm {
				cmd.Env = append(cmd.Env, "SHOW_FORMS=1")
			}
			keyboard := inTerminal(t, cmd)
			agent := testenv.Start(t, cmd)
			q := o.Person(t).Await(nil)
			if q.Value("amount") != "284.50" || len(o.Site.Books().Claims) != 0 {
				t.Fatalf("before the approval: %s, %+v", q.Raw, o.Site.Books())
			}
			if w.byForm {
				agent.Output.Next(t, `(?s)POST https://expense.test/expenses\n.*("284.50")`)
				_, err := fmt.Fprintln(keyboard, "approve")
				testenv.Check(t, err)
			} else {
				o.asPerson(t, "approve", q.ID)
			}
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
