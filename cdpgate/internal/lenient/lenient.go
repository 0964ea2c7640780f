// Package lenient stands in for every judge in the gate's tests, so that whatever is stopped there was stopped by the gate itself.
package lenient

import (
	"context"

	"sallyport/internal/answer/liveinput"
	"sallyport/internal/gate/dom"
	"sallyport/internal/gate/pagestate"
	"sallyport/internal/guard/pagewatch"
	"sallyport/policy"
)

var allow = policy.Decision{Verdict: policy.Allow}

// Judge allows everything, and keeps nothing.
type Judge struct{}

func (Judge) DecidePress(context.Context, pagestate.Press) pagestate.PressDecision {
	return pagestate.PressDecision{Decision: allow}
}
func (Judge) Senders() *pagestate.Senders  { return &pagestate.Senders{} }
func (Judge) Loaded(pagestate.Tab, string) {}

func (Judge) Typing(pagestate.Tab, string, bool) {}
func (Judge) FormsRead([]dom.FormState)          {}
func (Judge) SecretsRead(string, []string)       {}
func (Judge) Pressed()                           {}
func (Judge) Confirmed(_, _ string)              {}

func (Judge) Private() bool                                                  { return false }
func (Judge) GuardActive() bool                                              { return false }
func (Judge) Crosses(string) bool                                            { return false }
func (Judge) MayType(_, _ string, _ bool) bool                               { return true }
func (Judge) Imported(pagewatch.Import)                                      {}
func (Judge) Discarded(pagewatch.Jar)                                        {}
func (Judge) CookiesRead()                                                   {}
func (Judge) AgentNavigated()                                                {}
func (Judge) Scripted(pagewatch.Browser)                                     {}
func (Judge) Disclose(context.Context, pagewatch.Disclosure) policy.Decision { return allow }

func (Judge) Reading(pagewatch.Reader) {}
func (Judge) Offered(string, []byte)   {}

func (Judge) PersonActs(liveinput.PersonAction) policy.Decision { return allow }
func (Judge) PersonTypes(context.Context, pagestate.Typing)     {}
func (Judge) FieldHolds(pagestate.TypedField, string)           {}

func (Judge) Spend(pagewatch.Action) policy.Decision                            { return allow }
func (Judge) CallRefused(_ string, _ []byte, d policy.Decision) policy.Decision { return d }
func (Judge) ScriptRuns([]byte)                                                 {}
