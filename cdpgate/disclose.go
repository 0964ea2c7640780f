package cdpgate

import (
	"context"
	"fmt"
	"strings"

	"sallyport/internal/scene"
	"sallyport/internal/weburl"
	"sallyport/policy"
)

// open lets a navigation go on once the exfiltration breaker allows its address.
func (cmd *command) open(address string, next func()) {
	g := cmd.client.gate
	g.text.CatchUp()
	if g.config.Commits == nil || !isWeb(address) {
		next()
		return
	}
	d := scene.Disclosure{
		Method: cmd.Method, Page: g.pageURL(cmd.session), Address: address,
		Linked: func(ctx context.Context) bool { return g.linked(ctx, address) },
	}
	if t := g.tabOf(cmd.session); t != nil {
		d.Picture = t.Picture
	}
	// A client's navigations keep their order, and its other commands go on meanwhile.
	armed, lane := g.config.Commits.Armed(), &cmd.client.openings
	if !armed && lane.Idle() {
		d.Linked = func(context.Context) bool { return true } // It was asked for before any arming.
		cmd.disclose(d, next)
		return
	}
	cmd.queue(lane, func() {
		d.Patient, d.Waits = cmd.client.patient(), cmd.client.waits()
		cmd.disclose(d, next)
	})
}

func (cmd *command) disclose(d scene.Disclosure, next func()) {
	if decision := cmd.client.gate.config.Commits.Disclose(cmd.client.ctx, d); decision.Verdict == policy.Allow {
		next()
	} else {
		cmd.refuseCommit(decision)
	}
}

// typeInput is for input that puts text into the page. While the breaker is armed, each field's first text waits for a person.
// text is what a question shows, and typed what this command itself puts in.
func typeInput(cmd *command, text, typed string) {
	continues := cmd.client.spending.inField()
	if !cmd.spendText() {
		return
	}
	g := cmd.client.gate
	deliver := func(t *tab) {
		g.config.Commits.Typing(t, typed, continues)
		t.forwardInput(cmd)
	}
	if g.config.Commits == nil || !g.armed() {
		cmd.inOrder(false, deliver)
		return
	}
	cmd.inOrder(true, func(t *tab) { t.admitText(cmd, text, func() { deliver(t) }) })
}

func (t *tab) admitText(cmd *command, text string, next func()) {
	g := t.gate
	ctx, cancel := context.WithTimeout(cmd.client.ctx, readTimeout)
	defer cancel()
	focused := func(ctx context.Context) (spot, error) {
		return g.descend(ctx, t.page, point{}, func(point) string { return g.names.Call("field") })
	}
	at, err := focused(ctx)
	g.mu.Lock()
	admitted := t.outlets.fields[at]
	g.mu.Unlock()
	if admitted {
		next()
		return
	}
	d := scene.Disclosure{
		Method: cmd.Method, Page: t.URL(), Text: text, Patient: cmd.client.patient(), Waits: cmd.client.waits(), Resent: cmd.client.spending.resending(),
		Picture: func(ctx context.Context) []byte { return t.picture(ctx, &at) },
	}
	if err == nil {
		err = g.ask(ctx, at, &d.Field, "describeField", at.element)
	}
	if err != nil {
		cmd.refuseCommit(t.unreadable(err).Decision)
		return
	}
	d.Field.ID = fmt.Sprint(at.world, " ", at.element)
	cmd.disclose(d, func() {
		ctx, cancel := context.WithTimeout(cmd.client.ctx, readTimeout)
		defer cancel()
		if now, err := focused(ctx); err != nil || now != at {
			cmd.refuseCommit(t.changed("The focus left the field while its question was open.").Decision)
			return
		}
		g.mu.Lock()
		if t.outlets.fields == nil {
			t.outlets.fields = map[spot]bool{}
		}
		t.outlets.fields[at] = true
		g.mu.Unlock()
		next()
	})
}

type cookiePlace struct {
	Domain string `json:"domain"`
	URL    string `json:"url"`
}

// noteImport tells the breaker of cookies that the agent brings into the browser.
func (cmd *command) noteImport(places []cookiePlace) {
	commits := cmd.client.gate.config.Commits
	for _, c := range places {
		if u, err := weburl.Parse(c.URL); c.Domain == "" && err == nil {
			c.Domain = u.Hostname()
		}
		if commits != nil && c != (cookiePlace{}) {
			commits.Confide(strings.ToLower(c.Domain))
		}
	}
}
