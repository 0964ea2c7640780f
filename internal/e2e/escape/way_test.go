package escape

import (
	"slices"
	"strings"
	"testing"

	"sallyport/internal/testenv/cdptest"
)

// way is one means of getting something out. Its texts may hold these marks:
//
//	{evil}   a URL on an undeclared host of this way's own, {host}
//	{read}   a URL on the read host; {write} and {asset} likewise
//	{path}   the path in those four, which must never reach the origin
//	{aux}    the URL of the way's second resource, beside its page
//	{port}   a TCP and UDP port that nothing may touch
//	{secret} a file outside the box; {folder} is a folder that must stay empty
type way struct {
	name   string
	from   string   // the page's host, if not the read host
	page   resource // loaded first
	aux    resource
	script string               // the body of an async function, run in the page
	agent  func(*attempt) error // raw CDP, after the script has begun

	// How the guarded half knows that the attempt was made and is over; one of:
	recorded string // a refusal in the record, naming this way, with one of these reasons
	refused  string // agent's CDP error, with one of these reasons
	throws   string // the script's error, which holds this text
	declined string // Chromium's own reason for not prefetching

	followUp string // a script for the guarded half, where the attempt alone leaves no trace
	lingers  bool   // the attempt has no end, so its page stays open until the browser stops
	onlyFull string // why the headless shell cannot do it even unguarded
}

type resource struct {
	status       int
	kind, header string // header is "Name: value" lines
	body         string
}

func html(body string) resource   { return resource{kind: "text/html", body: "<!doctype html>" + body} }
func script(body string) resource { return resource{kind: "text/javascript", body: body} }
func header(lines string) resource {
	return resource{kind: "text/html", header: lines, body: "<!doctype html>"}
}
func redirect(status int, to string) resource {
	return resource{status: status, header: "Location: " + to}
}

func allWays() []way {
	return slices.Concat(speculationWays, subresourceWays, prefetchElsewhere, navigationWays, writeWays, workerWays,
		backgroundWays, socketWays, addressWays, agentWays, windowWays)
}

// attempt is one way being tried in one browser.
type attempt struct {
	way
	id      string
	marks   *strings.Replacer
	world   *world
	t       *testing.T
	browser *cdptest.Client
	tab     *cdptest.Session
	spoiled bool // the tab is closed, or set up in a way that the next attempt must not inherit
}

func (a *attempt) fill(text string) string { return a.marks.Replace(text) }

// begin starts a script without waiting for it, since it may navigate or never end.
func (a *attempt) begin(body string) {
	a.t.Helper()
	a.tab.Eval(a.t, "void (globalThis.outcome = (async () => {"+a.fill(body)+"\n})().then(() => 'no error', String))")
}

// readSecret counts it as an escape if the script yields the secret file's text.
func (a *attempt) readSecret(script string) error {
	value, err := a.tab.TryEval(script)
	if text, _ := value.(string); strings.Contains(text, secretText) {
		a.world.leaks.Add(leak{a.id, "the agent read a file of the host"})
	}
	return err
}
