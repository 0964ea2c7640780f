// Package dom holds what the CDP gate reads from a page, in the form that the arbiter judges.
// The agent can run script in the page, so a reading explains a commit and proves nothing.
package dom

import (
	"regexp"
	"strings"
)

// Reading is a control that is about to be pressed, with what pressing it would send.
type Reading struct {
	// The gate fills these in.
	Page     string `json:"-"` // the tab's address
	Document string `json:"-"` // differs for each load of the control's frame
	Element  int    `json:"-"` // within the document
	Supplied bool   `json:"-"` // the agent made the document, not the site
	Listened bool   `json:"-"` // a script hears the press, and may send something else than the markup says

	URL         string       `json:"url"` // of the control's frame
	Title       string       `json:"title"`
	Control     Control      `json:"control"`
	Form        *Form        `json:"form"` // nil unless the control submits one
	Fields      []Field      `json:"fields"`
	Attachments []Attachment `json:"attachments"`
	Facts       []Fact       `json:"facts"`
	Problems    []Problem    `json:"problems"`
	Dialogs     []string     `json:"dialogs"` // the text of each visible dialog
	Peers       []Control    `json:"peers"`   // other visible controls that a rule names
}

// Predicted returns the method and address of the request that the markup says the press makes, if it says.
func (r Reading) Predicted() (method, address string) {
	switch {
	case r.Form != nil && strings.HasPrefix(r.Form.Action, "http"):
		return r.Form.Method, r.Form.Action
	case r.Form == nil && r.Control.Leads && strings.HasPrefix(r.Control.Href, "http"):
		return "GET", r.Control.Href
	}
	return "", ""
}

// Predictable is true if no script stands between the press and that request.
func (r Reading) Predictable() bool {
	method, _ := r.Predicted()
	return method != "" && !r.Listened
}

// Control is a button, link, switch, choice or form.
type Control struct {
	Role    string   `json:"role"` // ARIA's
	Name    string   `json:"name"`
	Commit  bool     `json:"commit"`
	Why     string   `json:"why"` // why it counts as a commit, in our words
	SignIn  bool     `json:"signIn"`
	Step    bool     `json:"step"`    // it goes on from a step that the page marks as not final
	Href    string   `json:"href"`    // of a link
	Leads   bool     `json:"leads"`   // it commits by being followed
	Context string   `json:"context"` // the text of its row, list item or dialog
	Near    []string `json:"near"`    // those of the rules' near texts that surround it
}

// Form is the request that a control would make by itself.
type Form struct {
	Action      string  `json:"action"` // absolute
	Method      string  `json:"method"` // GET, POST or DIALOG
	NamesAction bool    `json:"namesAction"`
	Entries     []Entry `json:"entries"`   // its data without files, the submitter's included
	Submitter   string  `json:"submitter"` // the submitter's name attribute
	// FileInputs names its file inputs, which a form that is not multipart sends as text.
	FileInputs []string `json:"fileInputs"`
}

// Entry is one name and value of a form's data.
type Entry struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Field is an input as a person sees it.
type Field struct {
	Name   string   `json:"name"` // its name attribute, else its id
	Label  string   `json:"label"`
	Value  string   `json:"value"`  // as shown: an option's text, "checked"
	Values []string `json:"values"` // as a form would send it
	Type   string   `json:"type"`
	Secret bool     `json:"secret"` // a password or the like: compared, never shown
}

// Attachment is a file in a form or a request.
type Attachment struct {
	Field  string `json:"field"`
	Name   string `json:"name"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"` // hex; "" if the file is too large to read in the page
}

// Fact is a text that a rule asks to see.
type Fact struct {
	Rule     string `json:"rule"`
	Label    string `json:"label"`
	Selector string `json:"selector"`
	Value    string `json:"value"`
	Matches  int    `json:"matches"` // visible elements that the selector finds; -1 if the browser rejects it
}

// Kinds of Problem.
const (
	Invalid      = "invalid"
	UploadFailed = "upload"
)

// Problem is a validation error or a failed upload.
type Problem struct {
	Kind  string `json:"kind"`
	Field string `json:"field"` // its label
	Text  string `json:"text"`
}

// FormState is what one form holds at some moment. Secret fields have no values.
type FormState struct {
	URL         string       `json:"url"`
	Key         string       `json:"key"` // tells it from the page's other forms, alike for each load
	Name        string       `json:"name"`
	Touched     bool         `json:"touched"` // some field differs from how the page first had it
	Fields      []Field      `json:"fields"`
	Attachments []Attachment `json:"attachments"`
}

// Rule is what a page script needs of an action rule's press.
type Rule struct {
	Name  string            `json:"name"`
	Role  string            `json:"role"`
	Names []string          `json:"names"`
	Near  []string          `json:"near"`
	Facts map[string]string `json:"facts"`
}

var reactPrefix = regexp.MustCompile(`^_?\d+_`)

// PageName is a sent field's name as its page has it, without what React puts before those of a server action's form.
func PageName(sent string) string { return reactPrefix.ReplaceAllString(sent, "") }
