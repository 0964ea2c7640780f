package cdpgate

import (
	"bytes"
	"strings"

	"sallyport/cdpgate/internal/page"
	"sallyport/internal/gate/pagestate"
	"sallyport/policy"
)

const (
	maxSortedScript = 64 << 10 // a longer one is a client's own library
	maxHandScript   = 2 << 10  // a longer one that names no action is a client's own page reader
)

func wordSet(text string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(text) {
		set[word] = true
	}
	return set
}

// callScript serves Runtime.evaluate and Runtime.callFunctionOn.
func callScript(cmd *command) {
	g := cmd.client.gate
	t := g.tabOf(cmd.session)
	if t == nil || g.config.Commits == nil {
		g.expectRequests() // It may be for a shared or service worker.
		cmd.forward()
		return
	}
	acts, byHand := namesAction(cmd.Params), !cmd.isolated && len(cmd.Params) <= maxHandScript
	if acts || byHand && editsPage.Match(cmd.Params) {
		g.armed()
	}
	if t.beforeScript(cmd.Params, acts); byHand {
		t.traceRequests() // It may call a function of the page's that writes.
	}
	if acts {
		if g.config.Budget != nil {
			g.config.Budget.ScriptRuns(cmd.Params)
		}
		if t.actedIn(); !cmd.isolated { // A client's own helpers run in isolated worlds.
			cmd.note("")
		}
		t.endLeave()
		t.wrapTimers(spot{own: t.page.own, frame: t.page.id})
		t.begin(cmd.client, &pagestate.Act{})
		cmd.forceful, cmd.lingers = true, bytes.Contains(cmd.Params, []byte("submit")) // form.submit() starts its navigation in a later task.
	}
	t.forwardAct(cmd, nil)
}

func addBinding(cmd *command, p struct {
	Name string `json:"name"`
},
) {
	if p.Name == cmd.client.gate.names.API || page.UsesGlobal(p.Name) {
		cmd.refuse(refusal(policy.ReasonCDPMethod, "A binding of this name would replace a global in the gate's world.", "Choose another name."))
		return
	}
	cmd.forward()
}
