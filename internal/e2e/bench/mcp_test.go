package bench

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/webapp"
)

// A toolStep is one call, in words that fit both servers. "enter" and "brief" are typing with that argument.
type toolStep struct {
	name       string // the tool, then optionally a dash and what sets this call apart
	role, what string // the control's role and the start of its name; or, in what, a path
	text       string
	shows      string // the page has this afterwards
}

func (s toolStep) tool() string {
	tool, _, _ := strings.Cut(s.name, "-")
	return tool
}

// BenchmarkMCP reports each tool's time and tokens beside those of its counterpart in Playwright MCP.
//
// Sallyport answers with the first part of an outline. Playwright MCP answers an action with the name of a file that
// holds its snapshot, and typing with no snapshot at all. So "tokens" counts the result alone, and "whole-tokens" adds the
// further parts, or the file. The times and the token-ratio are for the whole. A picture's own tokens are not counted.
func BenchmarkMCP(b *testing.B) {
	inEachBrowser(b, func(b *testing.B, binary string) {
		site := newToolSite(b)
		b.Run("start", func(b *testing.B) { compareToolStarts(b, binary, site) })
		b.Run("form", func(b *testing.B) {
			compareTools(b, binary, site, "claims.test", []toolStep{
				{name: "open", what: "/new", shows: "New claim"},
				{name: "read", shows: "New claim"},
				{name: "type", role: "textbox", what: "Purpose", text: "Hotel in Turin", shows: "Hotel in Turin"},
				{name: "brief", role: "textbox", what: "Amount", text: "240.00", shows: "240.00"},
				{name: "choose", role: "combobox", what: "Kind", text: "Hotel", shows: "Needs a receipt"},
				{name: "click", role: "checkbox", what: "Paid by card", shows: "[checked]"},
				{name: "look"},
				{name: "click-submit", role: "button", what: "Submit claim", shows: "Filed Hotel in Turin, Hotel, on"},
			})
		})
		b.Run("table", func(b *testing.B) {
			compareTools(b, binary, site, "claims.test", []toolStep{
				{name: "open", what: "/claims", shows: "Claim 500"},
				{name: "read", shows: "Claim 500"},
				{name: "type", role: "textbox", what: "Note", text: "Checked twice", shows: "Checked twice"},
				{name: "click", role: "button", what: "Details", shows: "Fetched details"},
			})
		})
		b.Run("gitea", func(b *testing.B) {
			gitea := webapp.Gitea(b)
			compareTools(b, binary, gitea.Front, gitea.Host, []toolStep{
				{name: "open", what: "/ada/engine", shows: "README.md"},
				{name: "read", shows: "README.md"},
				{name: "click-link", role: "link", what: "Issues", shows: "Cards jam"},
				{name: "type", role: "searchbox", what: "Search", text: "nothing such", shows: "nothing such"},
				{name: "brief", role: "searchbox", what: "Search", text: "something else", shows: "something else"},
				{name: "enter", role: "searchbox", what: "Search", text: "reader", shows: "q=reader"},
				{name: "look"},
			})
		})
	})
}

// compareToolStarts times a server from its command to its first page, and counts the tokens that precede any call.
func compareToolStarts(b *testing.B, binary string, site *testenv.Origin) {
	var lists [2]int
	var arms []*arm
	for i, start := range toolServers {
		arms = append(arms, &arm{turn: func(int) float64 {
			settle()
			server := start(b, binary, site, "claims.test")
			defer server.close()
			opened := server.take(toolStep{name: "open", what: "/new", shows: "New claim"})
			lists[i] = server.listTokens()
			return server.startMS + opened.ms
		}})
	}
	interleave(b, 1, fewRounds(), arms...)
	reportToolTimes(b, arms[0].times, arms[1].times)
	b.ReportMetric(float64(lists[0]), "list-tokens")
	b.ReportMetric(float64(lists[1]), "playwright-list-tokens")
	b.ReportMetric(float64(lists[0])/float64(lists[1]), "token-ratio")
}

// compareTools has the servers take turns at all the steps, and reports each step by itself.
func compareTools(b *testing.B, binary string, site *testenv.Origin, host string, steps []toolStep) {
	times, last := map[string]*[2][]float64{}, map[string]*[2]toolCost{}
	for _, step := range steps {
		times[step.name], last[step.name] = new([2][]float64), new([2]toolCost)
	}
	var arms []*arm
	for i, start := range toolServers {
		server := start(b, binary, site, host)
		defer server.close()
		arms = append(arms, &arm{turn: func(round int) float64 {
			for _, step := range steps {
				settle() // as a model thinks between its calls
				if cost := server.take(step); round > 0 {
					times[step.name][i], last[step.name][i] = append(times[step.name][i], cost.ms), cost
				}
			}
			return 0
		}})
	}
	interleave(b, 1, fewRounds(), arms...)
	for _, step := range steps {
		b.Run(step.name, func(b *testing.B) {
			ours, theirs := last[step.name][0], last[step.name][1]
			reportToolTimes(b, times[step.name][0], times[step.name][1])
			reportTokens := func(text, unit string) float64 {
				tokens := float64(countTokens(b, text))
				b.ReportMetric(tokens, unit)
				return tokens
			}
			reportTokens(ours.result, "tokens")
			reportTokens(theirs.result, "playwright-tokens")
			b.ReportMetric(reportTokens(ours.whole, "whole-tokens")/reportTokens(theirs.whole, "playwright-whole-tokens"), "token-ratio")
		})
	}
}

func reportToolTimes(b *testing.B, ours, theirs []float64) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(quantile(ours, 0.5), "ms")
	b.ReportMetric(quantile(theirs, 0.5), "playwright-ms")
	reportSpread(b, "ratio", ratiosOf(ours, theirs))
}

// newToolSite serves a small form, and a table of 500 rows with a link and a button in each.
func newToolSite(b *testing.B) *testenv.Origin {
	var rows strings.Builder
	for i := 1; i <= 500; i++ {
		fmt.Fprintf(&rows, `<tr><td><a href=/claims/%d>Claim %[1]d</a><td>2026-03-%02d<td>Hotel<td>%d.50<td><button type=button>Details</button>`, i, 1+i%28, 7*i)
	}
	pages := map[string]string{
		"GET /new": `<nav><a href=/claims>All claims</a> <a href=/help>Help</a></nav><h1>New claim</h1><form method=post action=/claims>
			<p><label>Purpose <input name=purpose required></label><p><label>Amount <input name=amount></label>
			<p><label>Kind <select name=kind onchange="hint.innerText = 'Needs a receipt'"><option>Taxi<option>Hotel<option>Meal</select></label>
			<p id=hint><p><label><input type=checkbox name=card> Paid by card</label><p><button>Submit claim</button></form>`,
		"GET /claims": `<h1>Claims</h1><label>Note <input></label><p id=out></p>
			<table onclick="fetch('/details').then(r => r.ok && (out.innerText = 'Fetched ' + 'details'))">
			<tr><th>Claim<th>Day<th>Kind<th>Amount<th>` + rows.String() + `</table>`,
	}
	return testenv.NewOrigin(b, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		page := pages[r.Method+" "+r.URL.Path]
		if r.Method == http.MethodPost {
			page = fmt.Sprintf("<h1>Filed %s, %s, %s</h1>", r.PostFormValue("purpose"), r.PostFormValue("kind"), r.PostFormValue("card"))
		}
		w.Header().Set("Content-Type", "text/html")
		_, _ = io.WriteString(w, `<!doctype html><link rel=icon href="data:,"><title>Claims</title>`+page)
	}))
}
