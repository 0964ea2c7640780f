package arbiter

import (
	"net/http"
	"slices"
	"strings"

	"sallyport/internal/gate/dom"
	"sallyport/internal/gate/pagestate"
	"sallyport/internal/gate/payload"
	"sallyport/policy"
)

// Decoded is what a request holds, and the operations that a rule or a standing answer would name it by.
type Decoded struct {
	*payload.Payload
	RuleOperations []policy.Operation
}

// Opaque is true if only the digest of its content tells the write from others.
func (d Decoded) Opaque() bool { return d.RuleOperations[0].Fields[payload.WholeBody] != nil }

// write is a request, sent or predicted, that has been decoded.
type write struct {
	policy.Request
	Decoded
	judged policy.Decision // what the policy says of it
}

func newWrite(facts policy.Request, judged policy.Decision) *write {
	return &write{facts, Decoded{facts.Content, facts.Operations()}, judged}
}

// TooLargeToHold is the refusal of a request whose body could not be taken in.
func TooLargeToHold(err error) *Refusal {
	return &Refusal{
		Reason: policy.ReasonLimit, Write: true,
		Message: "The request could not be held for a decision: " + err.Error() + ".", Fix: "Send less at once, or give it an allow rule.",
	}
}

// IsBeacon is true for what a page sends without wanting an answer.
func IsBeacon(h http.Header) bool { return h.Get("Sec-Fetch-Mode") == "no-cors" || isBrowserReport(h) }

// isBrowserReport goes by what no script can set: a Sec- header, or a type that a request without CORS may not have.
func isBrowserReport(h http.Header) bool {
	kind, _, _ := strings.Cut(h.Get("Content-Type"), ";")
	mode := h.Get("Sec-Fetch-Mode")
	return h.Get("Sec-Fetch-Dest") == "report" ||
		(mode == "no-cors" || mode == "") && slices.Contains([]string{"text/ping", "application/reports+json", "application/csp-report"}, kind)
}

func (a *Arbiter) carriesPassword(w *write) bool {
	return slices.ContainsFunc(w.Fields, func(e dom.Entry) bool {
		return payload.IsSecret(e.Name) || a.config.Passwords.Scrub(e.Value) != e.Value
	})
}

// signsIn is true for the first write of a sign-in's press.
func signsIn(from *pagestate.Mention) bool {
	return from.First && from.Act.Pressed != nil && from.Act.Pressed.Control.SignIn
}
