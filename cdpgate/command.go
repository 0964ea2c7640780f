package cdpgate

import (
	"fmt"
	"time"

	"sallyport/cdpgate/internal/methods"
	"sallyport/cdpgate/wire"
	"sallyport/policy"
)

// command is one command of a client. It is answered exactly once: by forward, succeed, fail or refuse.
type command struct {
	wire.Command
	client   *client
	session  *session
	arrived  time.Time
	held     time.Duration // the brake's clock when it came
	turns    int64         // and its count of turns
	presses  bool          // it is a space on a control, and so no typing
	isolated bool          // it runs script in an isolated world
	pinned   bool          // its context's number was swapped for the unique id
	throws   bool          // its client hears a script's exception, and no error

	byPuppeteer bool // its script may be a locator's, which is resent

	overhear func(wire.Message) // if set, sees the browser's reply
	answered chan struct{}      // of a person's command, which gets no reply
	forceful bool               // it is input, or a script that names an action
	lingers  bool               // it may activate a control just after the browser answers it

	order *standing            // that it gives
	ends  func(*standing) bool // set if it gives or ends one

	outcome func() *policy.Decision // if set, its answer waits for this, and is any refusal that it returns
	ended   chan struct{}           // of a mouse button's release, closed when it is answered
	refusal *policy.Decision        // that it was answered with
}

// handlers has an entry for each method of class Judge.
var handlers = map[string]func(*command){
	"Autofill.trigger":                         editPage,
	"Browser.close":                            handle(closePage),
	"Browser.grantPermissions":                 handle(grantPermissions),
	"Browser.resetPermissions":                 handle(resetPermissions),
	"Browser.setDownloadBehavior":              handle(setDownloadBehavior),
	"Browser.setPermission":                    handle(setPermission),
	"CSS.addRule":                              editStyle,
	"CSS.setEffectivePropertyValueForNode":     editStyle,
	"CSS.setStyleSheetText":                    editStyle,
	"CSS.setStyleTexts":                        editStyle,
	"CacheStorage.requestEntries":              getCookies,
	"DOM.resolveNode":                          handle(resolveNode),
	"DOM.setAttributeValue":                    editPage,
	"DOM.setAttributesAsText":                  editPage,
	"DOM.setFileInputFiles":                    handle(setFileInputFiles),
	"DOM.setNodeValue":                         editStyle,
	"DOM.setOuterHTML":                         editPage,
	"DOMDebugger.getEventListeners":            handle(getEventListeners),
	"Debugger.setPauseOnExceptions":            handle(setPauseOnExceptions),
	"Fetch.continueRequest":                    handle(answerIntercepted),
	"Fetch.continueResponse":                   handle(answerIntercepted),
	"Fetch.failRequest":                        handle(answerIntercepted),
	"Fetch.fulfillRequest":                     handle(answerIntercepted),
	"Input.dispatchDragEvent":                  handle(dispatchDragEvent),
	"Input.dispatchKeyEvent":                   handle(dispatchKeyEvent),
	"Input.dispatchMouseEvent":                 handle(dispatchMouseEvent),
	"Input.dispatchTouchEvent":                 handle(dispatchTouchEvent),
	"Input.emulateTouchFromMouseEvent":         handle(dispatchMouseEvent),
	"Input.imeSetComposition":                  handle(insertText),
	"Input.insertText":                         handle(insertText),
	"Input.synthesizePinchGesture":             passInput,
	"Input.synthesizeScrollGesture":            passInput,
	"Input.synthesizeTapGesture":               handle(synthesizeTapGesture),
	"Network.getAllCookies":                    getCookies,
	"Network.getCookies":                       getCookies,
	"Network.setCookie":                        handle(setCookies),
	"Network.setCookies":                       handle(setCookies),
	"Page.addScriptToEvaluateOnLoad":           handle(leaveScript),
	"Page.addScriptToEvaluateOnNewDocument":    handle(leaveScript),
	"Page.close":                               handle(closePage),
	"Page.handleJavaScriptDialog":              handle(handleDialog),
	"Page.navigate":                            handle(navigate),
	"Page.reload":                              handle(leaveScript),
	"Page.removeScriptToEvaluateOnLoad":        handle(cancelScript),
	"Page.removeScriptToEvaluateOnNewDocument": handle(cancelScript),
	"Page.setDocumentContent":                  replaceDocument,
	"Page.setDownloadBehavior":                 handle(setDownloadBehavior),
	"Profiler.getBestEffortCoverage":           takeCoverage,
	"Profiler.takePreciseCoverage":             takeCoverage,
	"Runtime.addBinding":                       handle(addBinding),
	"Runtime.callFunctionOn":                   callScript,
	"Runtime.disable":                          disableRuntime,
	"Runtime.evaluate":                         callScript,
	"Runtime.runIfWaitingForDebugger":          runIfWaiting,
	"Runtime.runScript":                        handle(runScript),
	"Security.setIgnoreCertificateErrors":      handle(ignoreCertificateErrors),
	"Storage.getCookies":                       getCookies,
	"Storage.setCookies":                       handle(setCookies),
	"Target.attachToTarget":                    handle(attachToTarget),
	"Target.closeTarget":                       handle(closePage),
	"Target.createBrowserContext":              handle(createBrowserContext),
	"Target.createTarget":                      handle(createTarget),
	"Target.disposeBrowserContext":             handle(disposeBrowserContext),
	"Target.getTargets":                        getTargets,
	"Target.setAutoAttach":                     handle(setAutoAttach),
	"Tracing.start":                            handle(startTracing),
	"WebMCP.invokeTool":                        actInput,
}

// handle decodes a command's parameters for its handler.
func handle[P any](handler func(*command, P)) func(*command) {
	return func(cmd *command) {
		var params P
		if wire.Decode(cmd.Params, &params) != nil {
			cmd.refuse(unreadableParams)
			return
		}
		handler(cmd, params)
	}
}

var unreadableParams = refusal(policy.ReasonCDPMethod,
	"The command's parameters do not have the types that the protocol gives them.", "Correct the parameters.")

func refusal(reason policy.Reason, message, fix string) policy.Decision {
	return policy.Decision{Reason: reason, Message: message, Fix: fix}
}

// queue is enqueue for an act, which is dropped if it has waited out a pause.
func (cmd *command) queue(lane *wire.Lane, job func()) {
	cmd.enqueue(lane, func() {
		if cmd.stale(true) {
			cmd.fail(cmd.staleFailure())
		} else {
			job()
		}
	})
}

// enqueue runs job in a lane once the brake is off, unless too much already waits.
func (cmd *command) enqueue(lane *wire.Lane, job func()) {
	size := int64(len(cmd.Params))
	if cmd.client.queuedBytes.Add(size) > maxQueuedBytes {
		cmd.client.queuedBytes.Add(-size)
		cmd.refuse(refusal(policy.ReasonLimit, "256 MiB of commands already wait in the gate.", "Wait for their replies."))
		return
	}
	cmd.noteKept()
	lane.Add(func() {
		defer cmd.client.queuedBytes.Add(-size)
		if cmd.client.awaitRelease() {
			job()
		}
	})
}

func (cmd *command) run() {
	class := methods.Of(cmd.Method)
	switch {
	case cmd.client.observe(cmd):
	case class == methods.Unknown:
		cmd.refuse(refusal(policy.ReasonCDPMethod, "The gate does not know this DevTools method.",
			"Check its name; a method newer than this Sallyport needs an upgrade."))
	case class == methods.Ignore:
		cmd.note("Answered with an empty success, and not forwarded.")
		cmd.succeed()
	case class != methods.Pass && class != methods.Judge:
		cmd.refuse(refusal(policy.ReasonCDPMethod, cmd.Method+" could go around the gate or reach the host.",
			"No policy allows it; do without it."))
	case !cmd.client.gate.mayRun(cmd.client.ctx, cmd.session.target):
		cmd.fail(targetClosed)
	case cmd.namesUnseenRequest():
		cmd.fail(&wire.Error{Code: wire.CodeServer, Message: "No resource with given identifier found"})
	case !cmd.deferred(cmd.proceed):
		cmd.proceed()
	}
}

func (cmd *command) proceed() {
	if !cmd.withinBudget() || !cmd.withinOrderLimit() {
		return
	}
	cmd.follow()
	cmd.checkNames(func() {
		switch {
		case cmd.stale(cmd.isolated):
			cmd.fail(cmd.staleFailure())
		case methods.Of(cmd.Method) == methods.Judge:
			handlers[cmd.Method](cmd)
		default:
			cmd.forward()
		}
	})
}

func (cmd *command) forward() { cmd.forwardThen(cmd.relay) }

// forwardThen sends the command on. onReply runs on the link's goroutine and must answer the client.
func (cmd *command) forwardThen(onReply func(wire.Message)) {
	if cmd.client.braked() || !cmd.client.judged.Idle() || !cmd.send(onReply) {
		cmd.sendAfterRelease(onReply)
	}
}

// send is false if a person has taken over since the brake was looked at.
func (cmd *command) send(onReply func(wire.Message)) bool {
	c, g := cmd.client, cmd.client.gate
	g.sending.Lock()
	defer g.sending.Unlock()
	if !c.person && g.takenOver() {
		return false
	}
	if !c.person && !c.Own {
		g.scripted.Store(true)
	}
	g.link.Send(cmd.session.id, cmd.Method, cmd.Params, cmd.keepOrder(onReply))
	cmd.Params = nil // It may be large, and the reply far off.
	return true
}

// edit changes the parameters. If it returns false, the command has been refused.
func (cmd *command) edit(changes wire.Object) bool {
	params, err := wire.Edit(cmd.Params, changes)
	if err != nil {
		cmd.refuse(unreadableParams)
		return false
	}
	cmd.Params = params
	return true
}

func (cmd *command) relay(m wire.Message) {
	if cmd.overhear != nil {
		cmd.overhear(m)
	}
	if cmd.Method == "Page.navigate" {
		m = cmd.client.gate.nameFailure(m, `"loaderId":"`)
	}
	if cmd.pinned {
		if failure := m.Failure(); failure != nil && failure.Message == "uniqueContextId not found" {
			cmd.fail(noSuchWorld)
			return
		}
	}
	cmd.answer(m.Readdress(cmd.ID, cmd.client.rootID()))
}

func (cmd *command) succeed() { cmd.answer(wire.Reply(cmd.ID, cmd.Session, wire.Object{})) }

func (cmd *command) fail(failure *wire.Error) { cmd.answer(wire.Failed(cmd.ID, cmd.Session, failure)) }

func (cmd *command) answer(message []byte) {
	if cmd.answered != nil {
		close(cmd.answered)
		return
	}
	cmd.client.unanswered.Add(-1)
	cmd.client.send(message)
	if cmd.ended != nil {
		cmd.client.release.CompareAndSwap(cmd, nil)
		close(cmd.ended)
	}
}

func (cmd *command) refuse(d policy.Decision) { cmd.refuseAt("", d) }

// refuseAt records the refusal of a command that led to url, and tells the client why.
func (cmd *command) refuseAt(url string, d policy.Decision) {
	d = cmd.refusedAgain(d)
	cmd.client.gate.config.Arbiter.Refuse(cmd.attempt(url), d)
	cmd.fail(&wire.Error{Code: wire.CodeServer, Message: explain(d)})
}

func explain(d policy.Decision) string {
	return fmt.Sprintf("Sallyport refused this (%s): %s %s", d.Reason, d.Message, d.Fix)
}

func (cmd *command) note(message string) {
	cmd.client.gate.config.Arbiter.Note(cmd.attempt(""), message)
}

func (cmd *command) attempt(url string) Attempt {
	return Attempt{What: cmd.Method, URL: url, Page: cmd.client.gate.pageURL(cmd.session)}
}
