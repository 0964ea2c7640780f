package cdpgate

import (
	"context"
	"fmt"
	"strings"

	"sallyport/internal/gate/pagestate"
	"sallyport/internal/text/weburl"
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
	d := pagestate.Disclosure{
		Method: cmd.Method, Page: g.pageURL(cmd.session), Address: address,
		Linked: func(ctx context.Context) bool { return g.linked(ctx, address) },
	}
	if t := g.tabOf(cmd.session); t != nil {
		d.Picture = t.Picture
	}
	// A client's navigations keep their order, and its other commands go on meanwhile.
	armed, lane := g.config.Exfiltration.GuardActive(), &cmd.client.openings
	if !armed && lane.Idle() {
		d.Early = true
		cmd.disclose(d, next)
		return
	}
	cmd.queue(lane, func() {
		d.ClockPausable, d.Waits = cmd.client.patient(), cmd.client.waits()
		cmd.disclose(d, func() {
			if g.config.Exfiltration.GuardActive() && !g.config.Exfiltration.Crosses(address) {
				g.followRelays()
			} else if strings.Contains(address, "#") { // The breaker has judged this fragment.
				g.mu.Lock()
				g.links.add(address)
				g.mu.Unlock()
			}
			next()
		})
	})
}

func (cmd *command) disclose(d pagestate.Disclosure, next func()) {
	if decision := cmd.client.gate.config.Exfiltration.Disclose(cmd.client.ctx, d); decision.Verdict == policy.Allow {
		next()
	} else {
		cmd.refuseCommit(decision)
	}
}

// typeInput is for input that puts text into the page. While the breaker is armed, a field's first text
// waits for a person if private data could cross to its site.
// text is what a question shows, and typed what this command itself puts in.
func typeInput(cmd *command, text, typed string) {
	continues := cmd.client.spending.inField()
	if !cmd.spendText() {
		return
	}
	g := cmd.client.gate
	deliver := func(t *tab) {
		g.config.Pages.Typing(t, typed, continues)
		t.forwardInput(cmd)
	}
	if g.config.Commits == nil || !g.armed() {
		cmd.inOrder(false, deliver)
		return
	}
	cmd.inOrder(true, func(t *tab) {
		entrusted := func(field pagestate.TypedField) bool { return t.entrust(field, typed, continues) }
		t.admitText(cmd, text, entrusted, func() { deliver(t) })
	})
}

func (t *tab) admitText(cmd *command, text string, entrusted func(pagestate.TypedField) bool, next func()) {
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
	d := pagestate.Disclosure{
		Method: cmd.Method, Page: t.URL(), Text: text, ClockPausable: cmd.client.patient(), Waits: cmd.client.waits(), Resent: cmd.client.spending.resending(),
		Picture: func(ctx context.Context) []byte { return t.picture(ctx, &at) },
	}
	if err == nil {
		err = g.ask(ctx, at, &d.Field, "describeField", at.element)
	}
	if err != nil {
		cmd.refuseCommit(t.unreadable(err).Decision)
		return
	}
	if entrusted(d.Field) {
		next()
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
		entrusted(d.Field) // The answer may have been for its whole host.
		next()
	})
}

// entrust reports whether text may go into a field with no question. What the tab then sends elsewhere is watched instead.
func (t *tab) entrust(field pagestate.TypedField, typed string, continues bool) bool {
	g := t.gate
	// No site can read a tab that is of no declared host and has no opener, so the agent has made what it shows.
	blank := field.Origin == "null" && (isBlank(field.Top) || strings.HasPrefix(field.Top, "data:"))
	if u, err := weburl.Parse(field.Origin); err == nil && isWeb(field.Origin) && isWeb(field.Top) {
		blank = !g.config.Policy.Declares(u.Hostname())
	}
	g.mu.Lock()
	blank = blank && t.page.info.Opener == ""
	if blank {
		g.supplied.mark(t.page.id, false)
	}
	g.mu.Unlock()
	if !blank && !g.config.Exfiltration.MayType(field.Reader(), typed, continues) {
		return false
	}
	g.followRelays()
	g.mu.Lock()
	defer g.mu.Unlock()
	t.outlets.entrusted = true
	return true
}
