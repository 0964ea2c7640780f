package outline

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

const (
	maxValue      = 4096
	maxShownValue = 400
	maxOptions    = 20 //limit:outline-options
	maxOption     = 60
	maxHint       = 30
	maxAddress    = 80
)

var doubleQuoted = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func quoted(text string) string { return `"` + doubleQuoted.Replace(text) + `"` }

// quotedLines returns the start of a value, with \n for each line break.
func quotedLines(value string) string {
	lines := strings.Split(cut(value, maxShownValue), "\n")
	for i, line := range lines {
		lines[i] = doubleQuoted.Replace(Sanitize(line))
	}
	return `"` + strings.Join(lines, `\n`) + `"`
}

// describe returns a control as an outline shows it: [e3] textbox "Amount" [required, value "12"].
func (e Element) describe() string {
	text := "[" + e.Ref + "] " + e.Locator.Role
	if e.Locator.Name != "" {
		text += " " + quoted(e.Locator.Name)
	}
	if len(e.notes) > 0 {
		text += " [" + strings.Join(e.notes, ", ") + "]"
	}
	return text
}

func notesOn(n *node, e Element) (notes []string) {
	note := func(applies bool, text string) {
		if applies {
			notes = append(notes, text)
		}
	}
	kind := n.inputType()
	note(n.tag == "input" && slices.Contains([]string{"file", "date", "time", "datetime-local", "month", "week", "color"}, kind), kind)
	note(e.Disabled, "disabled")
	for _, state := range []string{"required", "readonly", "pressed", "selected", "expanded"} {
		note(n.property(state) == "true", state)
	}
	note(n.property("expanded") == "false" && n.tag != "select", "collapsed")
	note(n.property("invalid") != "" && n.property("invalid") != "false", "invalid")
	switch {
	case e.Secret:
		note(true, "secret")
		note(n.value != "", "filled")
	case n.checkState() != "":
		note(e.Value != "unchecked", e.Value)
	case e.Value != "":
		note(true, "value "+quotedLines(e.Value))
	case e.Locator.Role == "link" && e.Locator.Name == "":
		address := withoutInjection(n.attributes["href"], maxAddress)
		note(address != "", "to "+quoted(address))
	}
	if e.Locator.Name == "" && !n.has("href") {
		hint := withoutInjection(n.hint(), maxHint)
		note(hint != "", "hint "+quoted(hint))
	}
	if n.tag == "select" {
		notes = append(notes, n.optionsInBrief())
	}
	return notes
}

// hint returns what the markup calls a control that has no name, or its icon.
func (n *node) hint() string {
	hint := cmp.Or(n.attributes["name"], n.attributes["id"])
	n.each(func(inner *node) bool {
		if inner.visible && (inner.tag == "svg" || inner.tag == "i") {
			classes := strings.Fields(inner.attributes["class"])
			hint = cmp.Or(hint, at(classes, slices.IndexFunc(classes, func(class string) bool { return strings.Contains(class, "-") })))
		}
		return hint == ""
	})
	return hint
}

// checkState returns "" for a control that cannot be checked.
func (n *node) checkState() string {
	native := n.isChoice() && n.inputType() != "file"
	switch state := n.property("checked"); {
	case state == "mixed":
		return "mixed"
	case native && n.checked, !native && state == "true":
		return "checked"
	case native, state == "false":
		return "unchecked"
	}
	return ""
}

func (n *node) currentValue() string {
	switch {
	case n.secret:
		return ""
	case n.checkState() != "":
		return n.checkState()
	case n.tag == "select":
		var chosen []string
		for _, option := range n.options() {
			if option.checked && len(chosen) < maxOptions {
				chosen = append(chosen, option.optionText())
			}
		}
		return strings.Join(chosen, ", ")
	case n.inputType() == "file":
		return strings.TrimPrefix(n.value, `C:\fakepath\`)
	case n.isField() && n.role == "button":
		return ""
	case n.isField() && n.legible:
		return n.value
	case n.isField():
		return withoutInjection(n.value, maxUnseenName)
	case n.takesText():
		return cmp.Or(strings.Join(strings.Fields(n.rawText(true)), " "), withoutInjection(n.attributes["aria-valuenow"], maxUnseenName))
	}
	return ""
}

func (n *node) options() (options []*node) {
	for _, child := range n.children {
		if child.tag != "option" {
			options = append(options, child.options()...)
		} else if child.checked || !child.has("hidden") && !strings.Contains(strings.ReplaceAll(child.attributes["style"], " ", ""), "display:none") {
			options = append(options, child)
		}
	}
	return options
}

// optionText is screened, since a closed list shows none of its options.
func (n *node) optionText() string {
	var text strings.Builder
	n.each(func(inner *node) bool {
		if inner.tag == "#text" {
			text.WriteString(inner.data)
		}
		return text.Len() < maxGathered
	})
	return withoutInjection(cmp.Or(n.attributes["label"], text.String()), maxOption)
}

func (n *node) optionsInBrief() string {
	options := n.options()
	if len(options) == 0 {
		return "no options"
	}
	text := "options"
	for _, option := range options[:min(len(options), maxOptions)] {
		text += " " + quoted(option.optionText())
	}
	if len(options) > maxOptions {
		text += fmt.Sprintf(" and %d more", len(options)-maxOptions)
	}
	return text
}
