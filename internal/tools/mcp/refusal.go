package mcp

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"sallyport/internal/text/plaintext"
	"sallyport/internal/tools/drive"
	"sallyport/internal/tools/outline"
	"sallyport/policy"
)

const maxMessage = 2000 // runes

// failure is the structured content of a tool error.
type failure struct {
	Reason  policy.Reason `json:"reason" jsonschema:"Only in a tool error: the stable code of the refusal"`
	Message string        `json:"message" jsonschema:"Only in a tool error: what to do next, and what happened"`
}

// problem is a refusal in two parts. Only this package writes the first, and no page has a say in it.
type problem struct {
	reason policy.Reason
	ours   string
	quoted string // from the gates or the driver, whose words may quote a page anywhere
}

func (p problem) Error() string { return strings.TrimSpace(p.ours + " " + p.quoted) }

// refusal is for our own words. Its arguments must hold nothing of a page.
func refusal(reason policy.Reason, format string, args ...any) error {
	return problem{reason: reason, ours: fmt.Sprintf(format, args...)}
}

// nextSteps stand outside the fence, since a model is told to follow nothing inside it.
var nextSteps = map[policy.Reason]string{
	policy.ReasonUpstream:          "Call browser_read to see where the page stands before you try again.",
	policy.ReasonStaleReference:    "Call browser_read, and use its references.",
	policy.ReasonPageChanged:       "Call browser_read, and check the page before you try again.",
	policy.ReasonPaused:            "Call browser_read, and check the page before you try again.",
	policy.ReasonTakenOver:         "Call browser_read, and check the page before you try again.",
	policy.ReasonAmbiguousElement:  "Choose something that only one element fits, or tell the user.",
	policy.ReasonUnmetRequirement:  "Correct the form, and try again.",
	policy.ReasonUnsupportedAction: "Use another action.",
	policy.ReasonBadRequest:        "Correct the arguments and call again.",
}

// asProblem takes any error that this package did not word for one that quotes a page.
func asProblem(err error) problem {
	if p, ok := errors.AsType[problem](err); ok {
		return p
	}
	if errors.Is(err, drive.ErrDialog) {
		return problem{reason: policy.ReasonBadRequest, ours: "The page shows a dialog, which has to be answered first. Call browser_read for its buttons."}
	}
	p := problem{reason: policy.ReasonUpstream, quoted: err.Error()}
	if r, ok := errors.AsType[*drive.Refusal](err); ok && slices.Contains(policy.Reasons(), r.Reason) {
		p.reason, p.quoted = r.Reason, r.Message
	}
	p.ours = cmp.Or(nextSteps[p.reason], "Do not work around this; tell the user.")
	return p
}

// after puts our own words first.
func (p problem) after(format string, args ...any) problem {
	p.ours = fmt.Sprintf(format, args...) + " " + p.ours
	return p
}

// details is the fenced part, or "".
func (p problem) details() string {
	if p.quoted == "" {
		return ""
	}
	return "Sallyport's account, which may quote the page:\n" + untrusted(sanitizeAroundAdvice(plaintext.Line(withholdInjectedQuotes(p.quoted), maxMessage)))
}

// advised replaces the gates' advice where it names a flag that a reader never gave.
func (s *session) advised(err error) error {
	p := asProblem(err)
	if s.config.Reader && p.reason == policy.ReasonDryRun {
		p.ours = "This needs an author's token. Tell the user."
		p.quoted, _, _ = strings.Cut(p.quoted, "Run without --read-only.")
	}
	return p
}

// refused makes a tool error.
func refused(err error) *sdk.CallToolResult {
	p := asProblem(err)
	f := failure{Reason: p.reason, Message: paragraph(quoted(p.ours, maxMessage), p.details())}
	result := textResult(fmt.Sprintf("Refused (%s): %s", f.Reason, f.Message))
	result.IsError, result.StructuredContent = true, f
	return result
}

const advisedHost = `(?:[a-z0-9_-]+(?:\.[a-z0-9_-]+)+|"[a-z0-9_.*:/-]+"|HOST)`

// policyLine is what a gate advises adding to the policy. A page can imitate it, so no part can hold a reference or free text.
var policyLine = regexp.MustCompile(`(?:hosts|allow|upstream): \{[a-z_]+: \[` + advisedHost + `\](?:, allow_ports: \[\d+\])?\}|` +
	`actions: \[\{name: my_rule, verdict: allow, request: \{host: ` + advisedHost + `, method: (?:[A-Z]+|\[[A-Z]+(?:, [A-Z]+)+\]), path: "[\w/.~%:@+=,-]*"\}\}\]`)

// pressRule is such a line once it is sanitized. It quotes a control's name, which stays so.
var pressRule = regexp.MustCompile(`actions: \((\{name: my_rule, verdict: allow, press: \{.*?\}\})\)`)

var roundBrackets = strings.NewReplacer("[", "(", "]", ")")

// sanitizeAroundAdvice leaves a policy line its square brackets, without which it is no use.
func sanitizeAroundAdvice(message string) string {
	sanitized := outline.Sanitize(message)
	for _, line := range policyLine.FindAllString(message, -1) {
		sanitized = strings.Replace(sanitized, roundBrackets.Replace(line), line, 1)
	}
	return pressRule.ReplaceAllString(sanitized, "actions: [$1]")
}

var quotation = regexp.MustCompile(`"(?:[^"\\]|\\.)+"`)

// withholdInjectedQuotes withholds an injected name. The gate knows a control by its accessible name, which the page need not show.
func withholdInjectedQuotes(message string) string {
	return quotation.ReplaceAllStringFunc(message, func(quote string) string {
		if outline.WithoutInjection(quote, maxMessage) == "" {
			return "(name withheld)"
		}
		return quote
	})
}

func textResult(text string) *sdk.CallToolResult {
	return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}}
}
