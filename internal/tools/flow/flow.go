// Package flow remembers the steps that reached a goal, encrypted, and tells whether a page is the one that they expect.
//
// A flow is one file in the state folder's flows: a header with the format's version, then JSON under AES-256-GCM with a
// key from keys/flows.key. Its name is a keyed hash of the policy's name, the caller, the goal and the starting address.
//
// Secrets are recognized by a field's type and name and by a value's shape, so a password that is typed into an ordinary field
// is stored. Pages are compared by address and controls, so one that differs only by an error message still matches.
package flow

import (
	"fmt"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

const (
	maxGoal  = 2000      // bytes
	maxSteps = 100       //limit:flow-steps
	maxText  = 256 << 10 // bytes of text, addresses and names in one flow
)

// Flow is what is stored. It holds no goal, which is free text and may name a password.
type Flow struct {
	Policy string      `json:"policy"`
	Caller string      `json:"caller"`
	Saved  time.Time   `json:"saved"`
	Start  Fingerprint `json:"start"`
	Steps  []Step      `json:"steps"`
	End    End         `json:"end,omitempty"`
}

// Step is one call of a tool, and the page that followed it.
type Step struct {
	Tool   string      `json:"tool"`
	URL    string      `json:"url,omitempty"`
	Target Target      `json:"target,omitzero"`
	Text   string      `json:"text,omitempty"`
	Enter  bool        `json:"enter,omitempty"`
	After  Fingerprint `json:"after"`
}

// Target is a locator as it is stored.
type Target struct {
	Role string `json:"role"`
	Name string `json:"name,omitempty"`
	Near string `json:"near,omitempty"`
}

// End says why a flow stops short of its goal.
type End string

// The kinds of step that are never remembered.
const (
	SignIn    End = "sign_in"
	Asked     End = "asked"
	Sensitive End = "sensitive"
	Unnamed   End = "unnamed"
	TooLong   End = "too_long"
)

// Step describes the step that was left out.
func (e End) Step() string {
	switch e {
	case SignIn:
		return "a sign-in"
	case Asked:
		return "a step that asked a person"
	case Sensitive:
		return "a step with a secret, or a card or account number"
	case TooLong:
		return fmt.Sprintf("a step past the limit of %d steps or %d KiB", maxSteps, maxText>>10)
	}
	return "a step that cannot be repeated by an element's name"
}

// Goal is a goal in its normal form.
type Goal string

// ParseGoal ignores case, spacing and a closing full stop. Other punctuation counts: 28.45 is not 284.5.
func ParseGoal(text string) (Goal, error) {
	if len(text) > maxGoal {
		return "", fmt.Errorf("a goal may have at most %d bytes; give a shorter one", maxGoal)
	}
	text = strings.Join(strings.Fields(strings.ToLower(norm.NFC.String(text))), " ")
	text = strings.TrimRightFunc(text, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(".!。！", r) })
	if text == "" {
		return "", fmt.Errorf("the goal is empty; say what is to be done, as in %q", "file the claim for the Hamburg trip")
	}
	return Goal(text), nil
}
