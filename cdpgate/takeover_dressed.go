package cdpgate

import (
	"regexp"
	"strings"

	"sallyport/internal/scene"
)

const maxDressingScript = 8 << 10 // a longer one is a client's own

// dresses reads a script's text, as namesAction does, and one that hides its words passes.
var dresses = regexp.MustCompile(`[.'"](action|formAction|method|type|name|innerHTML|outerHTML|innerText)\W{0,3}\+?=[^=>]|` +
	`setAttribute\(\W+(action|formaction|method|type|name|value|form)\b|insertAdjacentHTML\(|createElement\(\W+(form|input|button|iframe|script)\b`)

// noteDressing tells the arbiter of a command that could make another form look like a sign-in.
func (cmd *command) noteDressing() {
	g := cmd.client.gate
	switch cmd.Method {
	case "Runtime.evaluate", "Runtime.callFunctionOn", "Page.addScriptToEvaluateOnNewDocument", "Page.addScriptToEvaluateOnLoad", "Page.reload":
		if len(cmd.Params) > maxDressingScript || !dresses.Match(cmd.Params) {
			return
		}
	case "DOM.setAttributeValue", "DOM.setAttributesAsText", "DOM.setOuterHTML", "DOM.setNodeValue", "DOM.setNodeName", "Runtime.runScript":
	default:
		return
	}
	switch t := g.tabOf(cmd.session); {
	case t == nil || g.config.Commits == nil:
	case strings.HasPrefix(cmd.Method, "Page."):
		g.config.Commits.Dressed(scene.EveryDocument)
	default:
		g.config.Commits.Dressed(t.Document())
	}
}
