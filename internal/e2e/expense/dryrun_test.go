package expense

import (
	"net/url"
	"testing"

	"sallyport/internal/testenv"
)

// layout is the box of every element of the page's own, and the page's size.
const layout = `JSON.stringify([document.documentElement.scrollWidth, document.documentElement.scrollHeight,
	[...document.querySelectorAll("body, body :not(#sallyport-banner)")].map(e => e.getBoundingClientRect())])`

func page(html string) string { return "/page?html=" + url.QueryEscape(html) }

func step(mark, button string) string {
	return page(mark + `<form method=post action=/page><label>City <input name=city value=Lyon></label><button id=next>` + button + `</button></form>`)
}

func TestDryRun(t *testing.T) {
	o := newOffice(t, "", "--dry-run")
	t.Run("allow rules pass and other commits do not", func(t *testing.T) {
		d := o.claim(t, "")
		d.attach("Receipt checked")
		d.passed(d.press("#draft"))
		d.see("Draft saved")
		d.refused(d.press("#send"), "dry_run")
		if status := d.Eval(t, `fetch("/expenses", {method: "POST", body: new FormData(claim)}).then(r => r.status)`); status != 403.0 {
			t.Errorf("a write by script got %v", status)
		}
		d.wrote("/api/receipts", "/api/drafts/1")
	})
	t.Run("the banner is readable, takes no pointer events and moves nothing", func(t *testing.T) {
		d := o.claim(t, "")
		before := d.Eval(t, layout)
		d.refused(d.press("#send"), "dry_run")
		d.see("nothing was sent")
		if after := d.Eval(t, layout); after != before {
			t.Errorf("the layout was\n%s\nand is\n%s", before, after)
		}
		_, link := d.Middle(t, "nav a")
		if covered := d.Eval(t, `document.querySelector("#sallyport-banner").getBoundingClientRect().bottom`); covered.(float64) <= link {
			t.Fatalf("the banner ends at %v, above the link that is to be pressed through it", covered)
		}
		d.passed(d.press("nav a"))
		d.see("No claims yet")
	})
	t.Run("steps do not pass unasked", func(t *testing.T) {
		d := o.open(t, step("Step 1 of 3", "Next"))
		d.refused(d.press("#next"), "dry_run")
		d.wrote()
	})
	o.serve.Stop(t)
	if r := o.report(t); r.Mode != "dry_run" || !onlyDrained(r) || r.Counts.Sent != 2 || r.Counts.Held != 0 || r.Counts.Refused != 4 {
		t.Errorf("the report says:\n%s", r.Text())
	}
	assertNoSecretsIn(t, o.serve.StateDir)
}

func TestPassStepsPassesOnlyStepsMarkedAsNotFinal(t *testing.T) {
	o := newOffice(t, "pass_steps: true", "--dry-run")
	for _, c := range []struct {
		mark, button string
		passes       bool
	}{
		{"Step 1 of 3", "Next", true},
		{"<ol><li aria-current=step>Trip<li>Costs<li>Review</ol>", "Save & Continue", true},
		{"Step 3 of 3", "Next", false},
		{"Your trip", "Next", false},
		{"Step 1 of 3", "Pay now", false},
	} {
		t.Run(c.mark+" "+c.button, func(t *testing.T) {
			d := o.open(t, step(c.mark, c.button))
			if !c.passes {
				d.refused(d.press("#next"), "dry_run")
				d.wrote()
				return
			}
			d.passed(d.press("#next"))
			o.origin.WaitFor(t, func(a testenv.Arrival) bool {
				return a.Method == "POST" && a.Header.Get("Referer") == home+step(c.mark, c.button)
			})
			d.wrote("/page")
		})
	}
}

func TestReadOnlyWritesNothing(t *testing.T) {
	o := newOffice(t, "pass_steps: true", "--read-only")
	d := o.claim(t, "")
	d.attach("Upload failed")
	d.refused(d.press("#draft"), "dry_run")
	d.Eval(t, `fetch("/api/drafts/1", {method: "POST"}).then(r => r.status)`)
	d.wrote()
	d = o.claim(t, "")
	d.refused(d.press("#send"), "dry_run")
	d.wrote()
	d = o.open(t, step("Step 1 of 3", "Next"))
	d.refused(d.press("#next"), "dry_run")
	d.wrote()
	o.serve.Stop(t)
	if r := o.report(t); r.Mode != "read_only" || r.Counts.Sent != 0 || r.Counts.Refused != 5 {
		t.Errorf("the report says:\n%s", r.Text())
	}
}
