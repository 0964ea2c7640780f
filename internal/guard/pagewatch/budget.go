package pagewatch

import "sallyport/policy"

// Budget counts what the agent does. No method asks the browser anything.
type Budget interface {
	// Spend counts an action before it happens. It records the refusal, if it gives one.
	Spend(Action) policy.Decision
	// CallRefused counts a refused CDP call that was refused before. It returns d, or the limit's refusal in its place.
	CallRefused(method string, params []byte, d policy.Decision) policy.Decision
	// ScriptRuns shows a script of the agent's that may send a request.
	ScriptRuns(script []byte)
}

// Action is a press, a navigation or the filling of a field.
type Action struct {
	Method  string // of CDP
	Page    string
	Address string // that it opens, if known
}
