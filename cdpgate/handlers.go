package cdpgate

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"sallyport/cdpgate/internal/methods"
	"sallyport/cdpgate/wire"
	"sallyport/policy"
)

// handlers has the gate's own checks. Each method of class Judge has one here, a feature's filter, or both.
var handlers = map[string]func(*Command){
	"DOM.resolveNode":                  decoded(resolveNode),
	"DOM.setFileInputFiles":            actInput,
	"DOMDebugger.getEventListeners":    decoded(getEventListeners),
	"Debugger.setPauseOnExceptions":    decoded(setPauseOnExceptions),
	"Fetch.continueRequest":            decoded(answerIntercepted),
	"Fetch.continueResponse":           decoded(answerIntercepted),
	"Fetch.failRequest":                decoded(answerIntercepted),
	"Fetch.fulfillRequest":             decoded(answerIntercepted),
	"Input.dispatchDragEvent":          actInput,
	"Input.dispatchKeyEvent":           decoded(dispatchKeyEvent),
	"Input.dispatchMouseEvent":         decoded(dispatchMouseEvent),
	"Input.dispatchTouchEvent":         decoded(dispatchTouchEvent),
	"Input.emulateTouchFromMouseEvent": decoded(dispatchMouseEvent),
	"Input.imeSetComposition":          actInput,
	"Input.insertText":                 actInput,
	"Input.synthesizePinchGesture":     passInput,
	"Input.synthesizeScrollGesture":    passInput,
	"Input.synthesizeTapGesture":       decoded(synthesizeTapGesture),
	"Page.handleJavaScriptDialog":      decoded(handleDialog),
	"Page.navigate":                    decoded(navigate),
	"Page.setDocumentContent":          decoded(setDocumentContent),
	"Runtime.addBinding":               decoded(addBinding),
	"Runtime.callFunctionOn":           callScript,
	"Runtime.disable":                  disableRuntime,
	"Runtime.evaluate":                 callScript,
	"Runtime.runIfWaitingForDebugger":  runIfWaiting,
	"Runtime.runScript":                (*Command).forward,
	"Target.attachToTarget":            decoded(attach),
	"Target.createBrowserContext":      decoded(createBrowserContext),
	"Target.createTarget":              decoded(createTarget),
	"Target.getTargets":                getTargets,
	"Target.setAutoAttach":             decoded(attach),
	"WebMCP.invokeTool":                actInput,
}

func decoded[P any](handler func(*Command, P)) func(*Command) {
	return func(cmd *Command) {
		var params P
		if cmd.Decode(&params) {
			handler(cmd, params)
		}
	}
}

// Handled lists the methods for which the gate or a feature has a handler.
func (g *Gate) Handled() []string {
	return slices.AppendSeq(slices.Collect(maps.Keys(handlers)), maps.Keys(g.Hooks.handlers))
}

// checkHandlers keeps a gate from starting without a feature that the allow-list counts on.
func (g *Gate) checkHandlers() error {
	handled := g.Handled()
	for method, class := range methods.All() {
		if class == methods.Judge && !slices.Contains(handled, method) {
			return fmt.Errorf("the CDP gate has no handler for %s", method)
		}
	}
	for _, method := range []string{"DOM.setFileInputFiles", "Input.dispatchDragEvent"} { // The gate's own handlers do not look at paths.
		if g.Hooks.handlers[method] == nil {
			return fmt.Errorf("the CDP gate has no handler for the files of %s", method)
		}
	}
	for field, provider := range reflect.ValueOf(g.Hooks.Providers).Fields() {
		if provider.IsNil() {
			return fmt.Errorf("the CDP gate has no provider of %s", field.Name)
		}
	}
	return nil
}

// attach insists on flat sessions. In others, commands travel as strings inside other commands, where nothing judges them.
func attach(cmd *Command, p struct {
	AutoAttach bool `json:"autoAttach"`
	Flatten    bool `json:"flatten"`
},
) {
	if !p.Flatten && (p.AutoAttach || cmd.Method() == "Target.attachToTarget") {
		cmd.Refuse(Refusal(policy.ReasonCDPMethod, "The gate can only watch flat sessions.", "Pass flatten: true."))
		return
	}
	cmd.forward()
}

func runIfWaiting(cmd *Command) {
	cmd.forward()
	cmd.session.letGo()
}

func getTargets(cmd *Command) {
	cmd.forwardThen(func(m wire.Message) {
		var all struct {
			Infos []wire.Value `json:"targetInfos"`
		}
		if err := m.Result(&all); err != nil {
			cmd.Fail(&wire.Error{Code: wire.CodeServer, Message: err.Error()})
			return
		}
		all.Infos = slices.DeleteFunc(all.Infos, func(raw wire.Value) bool {
			var info TargetInfo
			return wire.Decode(raw, &info) != nil || cmd.peer.gate.Hides(info)
		})
		cmd.Reply(all)
	})
}

type contextParams struct {
	Proxy     string   `json:"proxyServer"`
	Bypass    string   `json:"proxyBypassList"`
	Universal []string `json:"originsWithUniversalNetworkAccess"`
	Dispose   bool     `json:"disposeOnDetach"`
}

func createBrowserContext(cmd *Command, p contextParams) {
	if len(p.Universal) > 0 {
		cmd.Refuse(Refusal(policy.ReasonCDPMethod, "A browser context cannot have network rights of its own.", "Remove the option from the agent."))
		return
	}
	if g := cmd.peer.gate; p.Proxy != "" {
		d := g.Policy.JudgeProxy(p.Proxy, g.agentProxy)
		if d.Verdict != policy.Allow {
			cmd.Refuse(d)
			return
		}
		if d.Message != "" {
			g.Arbiter.Advise(cmd.Attempt(""), d.Message)
		}
	}
	// Even an allowed proxy is left out: the network gate is what connects to it.
	cmd.message.Params = wire.Encode(wire.Object{"disposeOnDetach": p.Dispose})
	cmd.forward()
}
