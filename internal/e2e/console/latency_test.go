package console

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
)

// orderPage has a form that goes to ?to, by itself or through a ?script, above a table of ?rows.
// The form has a further field for each 25 rows.
func orderPage(w http.ResponseWriter, r *http.Request) {
	rows, _ := strconv.Atoi(r.FormValue("rows"))
	var page strings.Builder
	fmt.Fprintf(&page, `<!doctype html><title>Order</title><h1>Order</h1><form method="post" action="%s"><button id="send">Submit order</button>`, r.FormValue("to"))
	for i := range 3 + rows/25 {
		fmt.Fprintf(&page, `<p><label>Quantity of item %d <input name="item%[1]d" value="%[1]d"></label>`, i)
	}
	page.WriteString("</form><table>")
	for i := range rows {
		fmt.Fprintf(&page, `<tr><td>%d<td><a href="/items/%[1]d">Item %[1]d</a><td>Delivered to the office in Lyon<td>%[1]d.50 EUR<td><button>Details</button>`, i)
	}
	page.WriteString("</table>")
	if r.FormValue("script") == "true" {
		page.WriteString(`<script>onsubmit = (e) => {
			e.preventDefault();
			fetch(e.target.action, {method: "POST", headers: {"Content-Type": "application/json"}, body: JSON.stringify(Object.fromEntries(new FormData(e.target)))});
		}</script>`)
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = w.Write([]byte(page.String()))
}

// BenchmarkQuestion times from the agent's click to the console's frame that has its card (asked), and from the
// person's click on Approve to the request's arrival at the origin (sent). In a plain browser, it times from the click
// to that arrival, which is the page's own work (own).
func BenchmarkQuestion(b *testing.B) {
	o := newOffice(b, "")
	plain := cdptest.StartPlain(b, testenv.HeadlessShell(b), o.origin.ChromiumFlags()...).NewPage(b, home)
	orders := 0
	for _, c := range []struct {
		name   string
		rows   int
		script bool
	}{{"form/small", 0, false}, {"script/small", 0, true}, {"form/large", 5000, false}, {"script/large", 5000, true}} {
		b.Run(c.name, func(b *testing.B) {
			var asked, sent, own []float64
			for b.Loop() {
				orders++
				path := fmt.Sprint("/orders/", orders)
				address := fmt.Sprintf("%s/order?rows=%d&script=%t&to=%s", home, c.rows, c.script, path)
				began, click := clickOrder(b, plain, address+"-plain")
				own = append(own, o.arrival(b, path+"-plain")-began)
				testenv.Check(b, <-click)
				toCard, toOrigin := o.timeQuestion(b, address, path)
				asked, sent = append(asked, toCard), append(sent, toOrigin)
			}
			b.ReportMetric(0, "ns/op")
			for name, took := range map[string][]float64{"asked": asked, "sent": sent, "own": own} {
				slices.Sort(took)
				b.ReportMetric(took[len(took)/2], name+"-ms")
				b.ReportMetric(slices.Max(took), name+"-worst-ms")
			}
		})
	}
}

// clickOrder loads an orderPage and starts a click on its button, at the time in milliseconds that it returns.
func clickOrder(b *testing.B, tab *cdptest.Session, address string) (began float64, click <-chan error) {
	tab.Navigate(b, address)
	x, y := tab.Middle(b, "#send")
	tab.AwaitPaint(b)
	time.Sleep(1500 * time.Millisecond) // An agent thinks, and the page's text has been scanned by then.
	return float64(time.Now().UnixMilli()), tab.StartClick(x, y)
}

func (o *office) arrival(b *testing.B, path string) float64 {
	o.origin.WaitFor(b, testenv.WriteTo(path))
	return float64((<-o.ordered).UnixMilli())
}

func (o *office) timeQuestion(b *testing.B, address, path string) (toCard, toOrigin float64) {
	o.does(b, `await expect(page.locator(".inbox")).toBeAttached(); await page.evaluate(() => {
		window.drawn = new Promise((done) => new MutationObserver(() => document.querySelector(".card:not(.closed)") &&
			requestAnimationFrame(() => setTimeout(() => done(Date.now()))))
			.observe(document.querySelector(".inbox"), {childList: true, subtree: true}));
		addEventListener("click", () => { window.clicked = Date.now(); }, true);
	})`)
	began, click := clickOrder(b, o.agent, address)
	toCard = o.does(b, `return page.evaluate(() => drawn)`).(float64) - began

	o.does(b, `await button("Approve").click()`)
	toOrigin = o.arrival(b, path) - o.does(b, `return page.evaluate(() => clicked)`).(float64)
	testenv.Check(b, <-click)
	o.does(b, `await expect(card).toHaveCount(0); await page.reload()`)
	return toCard, toOrigin
}
