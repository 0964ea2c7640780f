package outline

import (
	"cmp"
	"slices"
	"strings"
)

// maxListenerText is the most text that an element may hold and count as a control only because it listens for clicks.
// A larger one listens on behalf of its content.
const maxListenerText = 200

// controlRoles maps the tree's roles of controls to those that an outline shows.
var controlRoles = map[string]string{
	"button": "button", "link": "link", "textbox": "textbox", "searchbox": "searchbox", "combobox": "combobox",
	"checkbox": "checkbox", "radio": "radio", "switch": "switch", "slider": "slider", "spinbutton": "spinbutton",
	"menuitem": "menuitem", "menuitemcheckbox": "menuitemcheckbox", "menuitemradio": "menuitemradio",
	"tab": "tab", "option": "option", "treeitem": "treeitem",
}

var inputRoles = map[string]string{
	"button": "button", "submit": "button", "reset": "button", "image": "button", "file": "button",
	"checkbox": "checkbox", "radio": "radio", "range": "slider", "number": "spinbutton", "search": "searchbox",
}

func (n *node) isNative() bool { return n.isField() || n.tag == "button" }
func (n *node) isField() bool  { return n.tag == "input" || n.tag == "select" || n.tag == "textarea" }

func (n *node) isEditor() bool {
	return n.has("contenteditable") && !strings.EqualFold(n.attributes["contenteditable"], "false")
}

// declaredRole falls back on the markup, since the tree ignores some visible controls, such as those under aria-hidden.
func (n *node) declaredRole() string {
	if role := controlRoles[cmp.Or(n.accessible.role, n.attributes["role"])]; role != "" {
		return role
	}
	switch {
	case n.tag == "input":
		return cmp.Or(inputRoles[n.inputType()], "textbox")
	case n.tag == "textarea", n.isEditor():
		return "textbox"
	case n.tag == "select" && (n.has("multiple") || n.accessible.role == "listbox"):
		return "listbox"
	case n.tag == "select":
		return "combobox"
	case n.tag == "button", n.tag == "summary":
		return "button"
	case n.tag == "a" && (n.has("href") || n.has("xlink:href")):
		return "link"
	}
	return ""
}

func (d *document) findControls() {
	d.pairLabels()
	d.nodes[0].assignRoles(false, false)
	for _, n := range d.nodes {
		if n.tag == "svg" {
			n.foldShapes()
		}
		if n.secret = n.isSecret(); n.secret && n.value != "" {
			d.secrets = append(d.secrets, n.value)
		}
	}
}

// foldShapes counts the parts of a chart or a map where nothing but their place tells them apart.
func (n *node) foldShapes() {
	const maxListed = 10
	var shapes []*node
	n.each(func(inner *node) bool {
		if inner != n && inner.role == "clickable" && inner.accessible.name+inner.markupName()+inner.rawText(true) == "" {
			shapes = append(shapes, inner)
		}
		return true
	})
	if len(shapes) > maxListed {
		n.unnamedShapes = len(shapes)
		for _, shape := range shapes {
			shape.role = ""
		}
	}
}

// content is what lies in a node.
type content struct {
	seen, controls bool
	looseText      int // bytes outside any control
}

func (n *node) assignRoles(inControl, inPointer bool) content {
	declared := n.declaredRole()
	pointer := inPointer
	if n.styles != nil {
		pointer = n.style(cursor) == "pointer"
	}
	c := content{seen: n.visible, looseText: len(strings.TrimSpace(n.text))}
	if !n.isField() {
		for _, child := range n.children {
			inner := child.assignRoles(inControl || n.tag == "label" || declared != "" && declared != "combobox", pointer)
			c = content{c.seen || inner.seen, c.controls || inner.controls, c.looseText + inner.looseText}
		}
	}
	switch {
	case n.field != nil && c.seen:
		n.role = n.field.declaredRole()
	case declared != "" && (c.seen || n.isStyledOver()):
		n.role = declared
	case !c.seen || inControl || n.naming || n.tag == "html" || n.tag == "body" || n.isFrame() || strings.ContainsAny(n.tag, "#:"):
	case pointer && !inPointer || n.has("onclick"):
		if !c.controls || c.looseText > 0 {
			n.role = "clickable"
		}
	case n.listens && n.tag != "label" && !c.controls && c.looseText <= maxListenerText:
		n.role = "clickable"
	}
	if n.role != "" {
		return content{seen: true, controls: true}
	}
	c.controls = c.controls || n.isFrame()
	return c
}

// isStyledOver reports whether this is a transparent field that takes the clicks on a drawing of it.
func (n *node) isStyledOver() bool {
	return n.transparent && n.parent.visible && (n.isChoice() || n.tag == "select") &&
		!slices.ContainsFunc(n.labels, func(label *node) bool { return label.field == n })
}

// isChoice reports whether this is a field that a click on its label works.
func (n *node) isChoice() bool {
	return n.tag == "input" && slices.Contains([]string{"checkbox", "radio", "file"}, n.inputType())
}

// pairLabels gives each field its labels, and lets a label stand for a hidden checkbox, radio button or file field.
func (d *document) pairLabels() {
	// An id may recur in shadow trees, so a label takes the nearest field before or after it.
	byID := map[string][]*node{}
	for _, n := range d.nodes {
		if id := n.attributes["id"]; id != "" && n.isField() {
			byID[id] = append(byID[id], n)
		}
	}
	for _, label := range d.nodes {
		if label.tag != "label" {
			continue
		}
		field := nearest(byID[label.attributes["for"]], label.index)
		if !label.has("for") {
			label.each(func(n *node) bool {
				if field == nil && n.isField() && n.inputType() != "hidden" {
					field = n
				}
				return field == nil
			})
		}
		if field == nil || len(field.labels) == maxLabels {
			continue
		}
		field.labels = append(field.labels, label)
		if field.isChoice() && !field.visible && !field.transparent {
			label.field = field
		}
		label.naming = (field.visible || field.transparent && field.isChoice()) && len(label.seenText(true)) <= maxName
	}
}

func nearest(fields []*node, index int) *node {
	i, _ := slices.BinarySearchFunc(fields, index, func(n *node, index int) int { return n.index - index })
	before, after := at(fields, i-1), at(fields, i)
	if after == nil || before != nil && index-before.index < after.index-index {
		return before
	}
	return after
}
