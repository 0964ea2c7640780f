package replay

import (
	"cmp"
	"path"
	"time"

	"sallyport/audit"
	"sallyport/internal/gate/approval"
)

// sameGesture is how soon after an action a line must come to give that action its name.
const sameGesture = 2 * time.Second

// A gesture is an action that a later line may say more about.
type gesture int

const (
	clicked gesture = iota + 1
	keyed
	inserted
	scripted
)

// commanded takes a line of the CDP gate that is no refusal.
func (b *builder) commanded(e audit.Entry) {
	switch {
	case e.Method == "Inspector.targetCrashed":
		b.merge(classNoise, e.Method, e, Step{Kind: kindRun, Actor: byPage, Title: "The page crashed"})
	case e.Method == "scan":
		b.merge(classNoise, e.Method, e, Step{Kind: kindRun, Actor: bySallyport, Title: "The page was not scanned in full", Message: e.Message})
	case e.Verdict == "allowed":
		title := "Allowed " + subject(e)
		b.merge(classNoise, title, e, Step{Kind: kindRun, Actor: byPage, Title: title})
	case e.Message == "": // One with a message is the gate's own housekeeping.
		b.agentActed(e)
	}
}

func (b *builder) agentActed(e audit.Entry) {
	switch e.Method {
	case "Page.navigate":
		b.act(e, kindNavigate, "Opened "+place(e.URL))
	case "Target.createTarget":
		if e.URL != "about:blank" {
			b.act(e, kindNavigate, "Opened "+place(e.URL)+" in a new tab")
		}
	case "Input.insertText", "Input.imeSetComposition":
		b.act(e, kindType, typed(e)).gesture = inserted
	case "Input.dispatchKeyEvent":
		b.act(e, kindClick, activated(keyed, e)).gesture = keyed
	case "DOM.setFileInputFiles":
		b.act(e, kindType, attached(e))
	case "field":
		b.changedField(e)
	case "Runtime.evaluate", "Runtime.callFunctionOn":
		if s := b.causingAction(e, scripted); s != nil && s.Picture == "" && s.Page == short(e.Page) {
			b.count(s, Counts{Actions: 1})
			s.Count = max(s.Count, 1) + 1
			return
		}
		b.act(e, kindScript, "Ran a script in the page").gesture = scripted
	default:
		if e.Detail["x"] != nil {
			b.act(e, kindClick, activated(clicked, e)).gesture = clicked
		}
	}
}

func (b *builder) act(e audit.Entry, kind, title string) *Step {
	s := Step{Kind: kind, Actor: byAgent, Title: title}
	if by := detail(e, "by"); by != "" {
		s.Kind, s.Actor, s.Message = kindPerson, byPerson, "By "+label(by)+"."
	}
	b.setLatest(b.keep(classAction, e, s))
	b.count(b.latest, Counts{Actions: 1})
	return b.latest
}

// causingAction returns the latest action if it is one of the gestures, and line e can follow from it.
func (b *builder) causingAction(e audit.Entry, gestures ...gesture) *Step {
	for _, g := range gestures {
		if s := b.latest; s != nil && s.gesture == g && e.Time.Sub(s.Time) < sameGesture {
			return s
		}
	}
	return nil
}

// changedField names the field of the action before it. Keys have no line, so it may be an action itself.
func (b *builder) changedField(e audit.Entry) {
	field := "a field"
	if name := label(detail(e, "name")); name != "" {
		field = quoted(name)
	}
	s := b.causingAction(e, inserted, scripted)
	if asked := b.latest; asked != nil && asked.cause != nil && asked.cause.gesture == inserted && asked.Question.Outcome == string(approval.Approved) {
		s = asked.cause // The typing waited for its question.
	}
	switch {
	case s == nil || s.Count > 0:
		b.act(e, kindType, "Changed "+field)
	case s.gesture == inserted:
		b.alter(s).Title, s.gesture = s.Title+" into "+field, 0
	default:
		b.alter(s).Title, s.Kind, s.gesture = "Changed "+field, kindType, 0
	}
}

// pressed takes the decision on a control that may commit. Only this line names the control.
func (b *builder) pressed(e audit.Entry) {
	asked, cause := b.questions[detail(e, "question")], b.causingAction(e, clicked, keyed)
	if asked != nil && cause == nil {
		cause, asked.cause = asked.cause, nil
	}
	if cause != nil && (cause.gesture == clicked || cause.gesture == keyed) {
		b.alter(cause).Title, cause.gesture = activated(cause.gesture, e), 0
	}
	switch {
	case asked != nil:
		b.concluded(asked, e)
	case e.Verdict != "allowed":
		b.blocked(e)
	case cause != nil:
		b.alter(cause).Rule, cause.Fields = label(e.Rule), b.unaskedFields(e)
	default:
		b.act(e, kindCommit, "Pressed "+target(e)).Fields = b.unaskedFields(e)
	}
}

// personActed takes one input of a person who has taken over. The record holds no typed text.
func (b *builder) personActed(e audit.Entry) {
	switch e.Method {
	case "click":
		b.act(e, kindPerson, activated(clicked, e)).gesture = clicked
	case "type":
		s := b.act(e, kindPerson, typed(e))
		if name := label(detail(e, "name")); name != "" {
			s.Title += " into " + quoted(name)
		}
	case "key":
		b.act(e, kindPerson, "Pressed "+cmp.Or(keyNames[detail(e, "key")], "a key"))
	default:
		b.act(e, kindPerson, cmp.Or(personTitles[e.Method], "Used the page: "+label(e.Method)))
	}
}

var (
	keyNames     = map[string]string{"Enter": "Enter", "Tab": "Tab", "Escape": "Escape"}
	personTitles = map[string]string{"back": "Went back", "reload": "Reloaded the page", "accept": "Accepted a dialog", "dismiss": "Dismissed a dialog"}
)

func activated(g gesture, e audit.Entry) string {
	if g == keyed {
		return "Pressed " + target(e) + " with the keyboard"
	}
	return "Clicked " + target(e)
}

func typed(e audit.Entry) string { return "Typed " + counted(number(e, "characters"), "character") }

// attached leaves out the folders, which say nothing of the run.
func attached(e audit.Entry) string {
	files, _ := e.Detail["files"].([]any)
	if len(files) == 1 {
		return "Attached " + label(path.Base(scalar(files[0])))
	}
	return "Attached " + counted(len(files), "file")
}
