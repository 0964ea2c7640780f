// Package agentscript guesses from its words what a client's script does. One that hides its words passes
// for a reader, so these guesses turn watches on and label questions, and decide no write.
package agentscript

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"sallyport/cdpgate"
)

const (
	maxReadScript = 64 << 10 // a longer one is a client's own library
	maxHandScript = 2 << 10  // a longer one that names no action is a client's own page reader
)

// Methods lists the commands that call a script.
const Methods = "Runtime.evaluate Runtime.callFunctionOn"

var (
	actionCalls = strings.Fields(`fetch( send( submit( requestSubmit( click( dispatchEvent( trigger( ajax( post( put( patch(
		selectOptions( setInputFiles( execCommand( postMessage(`)

	editsPage = regexp.MustCompile(`[.'"](src|srcset|value|innerHTML|outerHTML|background\w*|cssText)\W{0,3}\+?=[^=>]|` +
		`\b(setAttribute|insertAdjacentHTML|createElement|write|assign|open|Image|import|fetch|send|sendBeacon)\(`)
	retargets = regexp.MustCompile(`([.'"](href|action|formAction|search|hash|pathname)|\blocation)\W{0,3}\+?=[^=>]|` +
		`setAttribute\(\W+(href|action|formaction)|location\.(assign|replace)\(`)
	inert = regexp.MustCompile(`^(//# sourceURL=[\w:]+)?$`)
)

type guess struct{ made, acts bool }

// Acts is true for a script call that seems to do more than read.
func Acts(cmd *cdpgate.Command) bool {
	g, script := cdpgate.Local[guess](cmd), cmd.Params()
	if !g.made {
		g.made = true
		g.acts = len(script) <= maxReadScript && slices.ContainsFunc(actionCalls, func(call string) bool { return calls(script, call) })
	}
	return g.acts
}

// calls tells put( from input(.
func calls(script []byte, call string) bool {
	for {
		before, after, found := bytes.Cut(script, []byte(call))
		if last := len(before) - 1; !found || last < 0 || !unicode.IsLetter(rune(before[last])) || bytes.HasSuffix(before, []byte(`\n`)) {
			return found
		}
		script = after
	}
}

// ByHand is true for a script that the agent seems to have written itself. A client's own helpers run in isolated worlds.
func ByHand(cmd *cdpgate.Command) bool { return !cmd.Isolated() && len(cmd.Params()) <= maxHandScript }

// Edits is true for a script that seems to change the page, or make it load something.
func Edits(cmd *cdpgate.Command) bool {
	return len(cmd.Params()) <= maxReadScript && editsPage.Match(cmd.Params())
}

// Retargets is true for a script that seems to change where a link, a form or the page leads.
func Retargets(cmd *cdpgate.Command) bool {
	return len(cmd.Params()) <= maxReadScript && retargets.Match(cmd.Params())
}

// IsInert is true for what Playwright and Puppeteer leave in every page, to make a world of their own.
func IsInert(source string) bool { return inert.MatchString(source) }

// OnAct tells observer of each script that Acts in a tab, before it is sent.
func OnAct(g *cdpgate.Gate, observer func(*cdpgate.Command, *cdpgate.Tab)) {
	g.Hooks.Handle(Methods, func(cmd *cdpgate.Command, next func()) {
		if t := cmd.Tab(); t != nil && Acts(cmd) {
			observer(cmd, t)
		}
		next()
	})
}
