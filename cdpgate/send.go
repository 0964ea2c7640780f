package cdpgate

import (
	"context"
	"errors"
	"slices"
	"strings"

	"sallyport/cdpgate/internal/methods"
	"sallyport/cdpgate/wire"
)

// Step is a command that the gate or a feature sends for itself.
type Step struct {
	Method string
	Params any
}

// featureMethods are those of class Judge that a feature may send. With no input, no answer to a
// dialog and nothing that makes a target or a context, none of them goes around a press or a proxy's check.
var featureMethods = strings.Fields(`Browser.close Browser.grantPermissions Browser.setDownloadBehavior Browser.setPermission
	DOM.resolveNode Fetch.continueRequest Fetch.failRequest Fetch.fulfillRequest Page.navigate Page.reload
	Page.addScriptToEvaluateOnNewDocument Page.removeScriptToEvaluateOnNewDocument Runtime.addBinding Runtime.callFunctionOn
	Runtime.evaluate Storage.getCookies Target.closeTarget Target.disposeBrowserContext Target.getTargets Tracing.start`)

func forFeature(method string) string {
	if methods.Of(method) != methods.Pass && !slices.Contains(featureMethods, method) {
		panic("cdpgate: a feature may not send " + method)
	}
	return method
}

// Send sends a feature's own command. It panics unless the method is of class Pass, or one of featureMethods.
// onReply may be nil, and runs on the link's goroutine.
func (s *Session) Send(method string, params any, onReply func(wire.Message)) {
	s.gate.link.Send(s.id, forFeature(method), params, onReply)
}

// Begin is Send for a reply that is awaited later.
func (s *Session) Begin(method string, params any) wire.Pending {
	return s.gate.link.Begin(s.id, forFeature(method), params)
}

// BeginAll begins each step in turn.
func (s *Session) BeginAll(steps []Step) (pending []wire.Pending) {
	for _, step := range steps {
		pending = append(pending, s.Begin(step.Method, step.Params))
	}
	return pending
}

// Call is Send that waits for the result.
func (s *Session) Call(ctx context.Context, method string, params, result any) error {
	return s.Begin(method, params).Wait(ctx, result)
}

func awaitSteps(ctx context.Context, pending []wire.Pending) error {
	for _, p := range pending {
		var result struct {
			Thrown wire.Value `json:"exceptionDetails"`
		}
		if err := p.Wait(ctx, &result); err != nil {
			return err
		}
		if len(result.Thrown) > 0 {
			return errors.New("the gate's script failed in it")
		}
	}
	return nil
}
