// Package typing picks out the input by which the agent puts text into a page. It has that counted,
// shown to the exfiltration guard, and told to the arbiter. A person's text meets none of these.
package typing

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"sallyport/cdpgate"
	"sallyport/cdpgate/actions"
	"sallyport/cdpgate/exfiltration"
	"sallyport/cdpgate/internal/frames"
	"sallyport/cdpgate/notes"
	"sallyport/cdpgate/wire"
	"sallyport/internal/guard/pagewatch"
)

const (
	controlKeys = 2 | 4 // Ctrl and Meta
	shiftKey    = 8
	insertKey   = 45
)

type keyEvent struct {
	cdpgate.KeyEvent
	Commands []string `json:"commands"`
}

// types is true for a key that puts a character, or the clipboard, into the page.
func (e keyEvent) types() bool {
	pastes := slices.ContainsFunc(e.Commands, func(c string) bool { return strings.HasPrefix(strings.ToLower(c), "paste") }) ||
		e.Number == 'V' && e.Modifiers&controlKeys != 0 || e.Number == insertKey && e.Modifiers&shiftKey != 0
	character := utf8.RuneCountInString(e.Key) == 1 && (e.Modifiers&controlKeys == 0 || strings.EqualFold(e.Key, "v"))
	return e.Type != "keyUp" && (pastes || character || strings.ContainsFunc(e.Text, unicode.IsGraphic))
}

// OnlyTypes is true for input that only edits text, unless it is a space on a control.
func OnlyTypes(cmd *cdpgate.Command) bool {
	if cmd.Method() != "Input.dispatchKeyEvent" {
		return cmd.Method() == "Input.insertText" || cmd.Method() == "Input.imeSetComposition"
	}
	var e keyEvent
	if wire.Decode(cmd.Params(), &e) != nil {
		return false
	}
	edits := e.types() || slices.Contains([]string{"Shift", "Backspace", "Tab"}, e.Key)
	return e.Type == "keyUp" || edits && e.ActivatingKey() != "Enter" && !e.Alt()
}

type typing struct {
	gate         *cdpgate.Gate
	pages        pagewatch.PageObserver
	actions      actions.Counter
	exfiltration *exfiltration.Watch
}

// Install follows keys, inserted text and dropped text.
func Install(g *cdpgate.Gate, pages pagewatch.PageObserver, counter actions.Counter, watch *exfiltration.Watch) {
	t := typing{g, pages, counter, watch}
	for methods, admit := range map[string]func(*cdpgate.Command) bool{
		"Input.dispatchKeyEvent": t.admitKey, "Input.insertText Input.imeSetComposition": t.admitInsertion, "Input.dispatchDragEvent": t.admitDrop,
	} {
		g.Hooks.Handle(methods, func(cmd *cdpgate.Command, next func()) {
			if cmd.Peer().IsPerson() || admit(cmd) {
				next()
			}
		})
	}
}

func (t typing) admitKey(cmd *cdpgate.Command) bool {
	var e keyEvent
	if !cmd.Decode(&e) {
		return false
	}
	if e.Key == "Tab" || e.Number == '\t' {
		actions.LeaveField(cmd.Peer())
	}
	pressed := e.ActivatingKey() != ""
	if !pressed && e.Type != "keyUp" && (e.Alt() || e.Text == "") { // An access key or an arrow may activate a control.
		frames.Linger(cmd)
	}
	switch {
	case !pressed && e.types():
		return t.admit(cmd, cmp.Or(e.Text, e.Key), e.Text)
	case pressed && e.Text == " ":
		cmd.InLane(false, func(tab *cdpgate.Tab, next func()) {
			next()
			t.pages.Typing(tab, e.Text, true)
		})
	}
	return true
}

func (t typing) admitInsertion(cmd *cdpgate.Command) bool {
	var p struct {
		Text string `json:"text"`
	}
	if !cmd.Decode(&p) {
		return false
	}
	notes.Input(t.gate, cmd, map[string]any{"characters": utf8.RuneCountInString(p.Text)})
	return t.admit(cmd, p.Text, p.Text)
}

func (t typing) admitDrop(cmd *cdpgate.Command) bool {
	var p struct {
		Type string `json:"type"`
		Data struct {
			Items []struct {
				Text string `json:"data"`
			} `json:"items"`
		} `json:"data"`
	}
	if !cmd.Decode(&p) {
		return false
	}
	if p.Type != "drop" || len(p.Data.Items) == 0 || !t.exfiltration.Active() {
		return true
	}
	var texts []string
	for _, item := range p.Data.Items {
		texts = append(texts, item.Text)
	}
	return t.admit(cmd, strings.Join(texts, "\n"), texts[0])
}

// admit is false if the command has been refused. shown is for a question, and typed what this command itself puts in.
func (t typing) admit(cmd *cdpgate.Command, shown, typed string) bool {
	continues, ok := t.actions.SpendText(cmd)
	if !ok {
		return false
	}
	guarded := t.exfiltration.Active()
	cmd.InLane(guarded, func(tab *cdpgate.Tab, next func()) {
		if !guarded || t.exfiltration.AdmitText(cmd, tab, exfiltration.Text{Shown: shown, Typed: typed, Continues: continues}) {
			t.pages.Typing(tab, typed, continues)
			next()
		}
	})
	return true
}
