package bench

import (
	"bytes"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"sallyport/internal/testenv"
)

const (
	callsRules = `
allow: {popups: [site.test], downloads: [site.test]}
actions:
  - {name: claim, verdict: allow, request: {method: POST, path: /claims}}
`
	callsPage = `<!doctype html><link rel=icon href="data:,"><title>Expenses</title>
		<a href="/?claims">Claims</a> <a href="/?help" target=_blank>Help</a> <a href=/file download>Receipt</a>
		<form role=search><input type=search name=q></form>
		<label><input type=checkbox> Compact view</label> <select aria-label="Sort by"><option>Date<option>Amount</select> <textarea></textarea>
		<button onclick="fetch('/claims', {method: 'POST', body: 'draft'}).then(() => this.after('Saved'))">Save</button>`
)

// BenchmarkCalls reports guarded time over plain time for each of a range of a client's calls.
func BenchmarkCalls(b *testing.B) {
	for _, client := range []string{"playwright", "puppeteer"} {
		b.Run(client, func(b *testing.B) {
			inEachBrowser(b, func(b *testing.B, binary string) { compareCalls(b, binary, client+"-calls-bench.js") })
		})
	}
}

func compareCalls(b *testing.B, binary, client string) {
	site := testenv.NewOrigin(b, http.HandlerFunc(serveCalls))
	clients := launchedSides(b, binary, benchPolicy(binary, "write", []string{actionHost}, site.Upstream(actionHost)+callsRules), client)
	all := []control{{client: clients.unguarded(site.ChromiumFlags())}, {client: clients.guarded}}
	all = append(all, clients.controls(site.Addr(), site.ChromiumFlags())...)
	_, names := clients.guarded.answer("names")
	for name := range strings.FieldsSeq(names) {
		b.Run(name, func(b *testing.B) {
			var arms []*arm
			for _, c := range all {
				arms = append(arms, &arm{name: c.name, turn: func(int) float64 {
					if c.client == clients.guarded { // What the guard does afterwards must not slow the next browser's turn.
						defer time.Sleep(400 * time.Millisecond)
					}
					return c.client.do("", "call", name)
				}})
			}
			arms[1].cpu = cpuOf(b, clients.supervisor)
			interleave(b, 1, rounds, arms...)
			reportArms(b, arms[0], arms[1], arms[2:]...)
		})
	}
}

var callsFile = make([]byte, 4<<20)

func serveCalls(w http.ResponseWriter, r *http.Request) {
	page := callsPage + `<form method=post action=/claims>` + strings.Repeat(`<label>Amount <input name=amount></label>`, 10) + `<button>Submit</button></form>`
	switch r.URL.Path {
	case "/file":
		http.ServeContent(w, r, "receipt.bin", time.Time{}, bytes.NewReader(callsFile))
		return
	case "/long":
		page += "<table>" + strings.Repeat(`<tr><td>Hotel<td>240.00<td><a href=/claim>Open</a>`, 3000)
	case "/frames":
		page += strings.Repeat(`<iframe src=/frame width=60 height=30></iframe>`, 30)
	case "/frame":
		page = `<!doctype html><p>Hotel`
	}
	w.Header()["Set-Cookie"] = []string{"session=4f9c2d7e1b8a6035; HttpOnly; Secure", "theme=dark"}
	w.Header().Set("Content-Type", "text/html")
	_, _ = io.WriteString(w, page)
}
