package mcp

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/operator"
)

// count gives the number of the record's lines of each type.
func (o *Office) count(t *testing.T) map[string]int {
	entries, _ := o.Record(t)
	lines := map[string]int{}
	for _, e := range entries {
		lines[e.Type]++
	}
	return lines
}

func (c *Client) showHTML(t *testing.T, html string) Reply {
	t.Helper()
	return c.Must(t, "browser_open", Args{"url": Home + "/page?html=" + url.QueryEscape(html)})
}

// showForm returns the arguments that submit it.
func (c *Client) showForm(t *testing.T, value string) Args {
	t.Helper()
	return Args{"ref": c.showHTML(t, `<form method=post action=/echo><input name=note value=`+value+`><button>Send</button></form>`).Ref(t, "Send")}
}

func TestHeldCommitLeavesOnceHoweverItIsRetried(t *testing.T) {
	t.Parallel()
	o := NewOffice(t, "mcp: {pictures: true}\n")
	c := o.Connect(t)
	// giveUp returns once the server has let the call go, which a call behind it shows.
	giveUp := func(t *testing.T, click Args) operator.Question {
		ctx, cancel := context.WithCancel(t.Context())
		first := c.Start(ctx, "browser_click", click)
		q := o.Person(t).Await(nil)
		testenv.Eventually(t, "progress", func() bool { return strings.Contains(fmt.Sprint(c.Progress.All()), q.ID) })
		cancel()
		<-first
		<-c.Start(t.Context(), "browser_handoff", nil)
		if open := o.Person(t).Questions(); len(open) != 1 || open[0].ID != q.ID {
			t.Fatalf("after the client gave up, %+v are open", open)
		}
		return q
	}
	const fetches = `<p onclick="fetch('/echo', {method: 'POST', body: '%s'}).then(r => r.text(), () => 'Failed').then(t => document.body.append(t))" role=tab>Details</p>`
	try := func(name string, writes int, steps func(t *testing.T)) {
		t.Run(name, func(t *testing.T) {
			before := len(o.Writes())
			steps(t)
			c.Must(t, "browser_open", Args{"url": Home + "/page"}) // A write that had left would arrive first.
			if got, open := o.Writes()[before:], o.Person(t).Questions(); len(got) != writes || len(open) != 0 {
				t.Errorf("the origin got %q, and %+v are open", got, open)
			}
		})
	}
	try("retry before the approval, and again after it", 1, func(t *testing.T) {
		click := c.showForm(t, "First")
		q := giveUp(t, click)
		told := len(c.Progress.All())
		retry := c.Start(t.Context(), "browser_click", click)
		testenv.Eventually(t, "the retry's progress", func() bool { return len(c.Progress.All()) > told })
		o.Person(t).Approve(q.ID)
		testenv.Contains(t, (<-retry).Worked(t).Text, "Received")
		testenv.Contains(t, c.Must(t, "browser_click", click).Text, "not made again", "Received")
	})
	for _, tool := range []string{"browser_read", "browser_look", "browser_handoff"} {
		try("a write that comes after its call has returned is told of by "+tool, 0, func(t *testing.T) {
			page := c.showHTML(t, `<p onclick="setTimeout(() => fetch('/echo', {method: 'POST', body: 'Late'}), 400)" role=tab>Details</p>`)
			click := c.Start(t.Context(), "browser_click", Args{"ref": page.Ref(t, "Details")})
			q := o.Person(t).Await(nil)
			if len(click) > 0 { // On a slow machine the call sees the write itself.
				testenv.Contains(t, c.Must(t, tool, nil).Text, "waits for a person")
			}
			o.Person(t).Decline(q.ID)
			if (<-click).Reason == "" {
				testenv.Eventually(t, "the refusal", func() bool { return strings.Contains(c.Must(t, tool, nil).Text, "was refused (declined)") })
			}
			if told := c.Must(t, "browser_read", nil).Text; !strings.HasPrefix(told, "<<UNTRUSTED") {
				t.Error("it is told twice: ", told)
			}
		})
	}
	try("retry after the approval", 1, func(t *testing.T) {
		click := c.showForm(t, "Second")
		o.Person(t).Approve(giveUp(t, click).ID)
		testenv.Contains(t, c.Must(t, "browser_click", click).Text, "Received")
	})
	try("retry with no cancellation", 1, func(t *testing.T) {
		click := c.showForm(t, "Third")
		first := c.Start(t.Context(), "browser_click", click)
		q := o.Person(t).Await(nil)
		retry := c.Start(t.Context(), "browser_click", click)
		o.Person(t).Approve(q.ID)
		testenv.Contains(t, (<-first).Worked(t).Text, "Received")
		testenv.Contains(t, (<-retry).Worked(t).Text, "not made again", "Received")
	})
	try("declined", 0, func(t *testing.T) {
		held := c.Start(t.Context(), "browser_click", c.showForm(t, "Fourth"))
		o.Person(t).Decline(o.Person(t).Await(nil).ID)
		(<-held).Refused(t, "declined")
	})
	try("a held request, approved before the retry", 1, func(t *testing.T) {
		click := Args{"ref": c.showHTML(t, fmt.Sprintf(fetches, "one")).Ref(t, "Details")}
		o.Person(t).Approve(giveUp(t, click).ID)
		o.Origin.WaitFor(t, func(a testenv.Arrival) bool { return a.Path == "/echo" })
		testenv.Contains(t, c.Must(t, "browser_click", click).Text, "Received")
	})
	try("a held request, declined before the retry", 0, func(t *testing.T) {
		click := Args{"ref": c.showHTML(t, fmt.Sprintf(fetches, "two")).Ref(t, "Details")}
		o.Person(t).Decline(giveUp(t, click).ID)
		c.Refused(t, "declined", "browser_click", click)
	})
}
