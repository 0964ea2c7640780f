package outline

import (
	"slices"
	"strings"
)

// doubts are the nodes of which the accessibility tree may say more than their markup and their visible text do.
type doubts struct {
	nodes []*node
	boxes int // of all nodes
}

// gather reports whether a node or one in it has a box, and whether one of those may be a control.
func (d *doubts) gather(n *node, inDisabled bool) (rendered, controls bool) {
	if rendered = n.styles != nil; rendered {
		d.boxes++
	}
	inDisabled = inDisabled || n.has("aria-disabled") || n.tag == "fieldset" && n.has("disabled")
	for _, child := range n.children {
		innerRendered, innerControls := d.gather(child, inDisabled)
		rendered, controls = rendered || innerRendered, controls || innerControls
	}
	if !rendered || strings.ContainsAny(n.tag, "#:") {
		return rendered, controls
	}
	special := n.hasOwnSemantics()
	pressed := n.tag == "a" || n.tag == "button" || n.listens || n.has("onclick") || n.style(cursor) == "pointer" && !n.inPointer()
	if special || pressed && (inDisabled || controls || !hasWord(n.seenText(true))) {
		d.nodes = append(d.nodes, n)
	}
	return true, controls || special || pressed
}

// hasOwnSemantics reports whether a node may have a role or a state beyond those of plain text, a link or a button.
func (n *node) hasOwnSemantics() bool {
	for name := range n.attributes {
		if strings.HasPrefix(name, "aria-") && name != "aria-hidden" || slices.Contains([]string{"role", "popovertarget", "commandfor", "interestfor"}, name) {
			return true
		}
	}
	custom := strings.Contains(n.tag, "-") // It can set its role by script alone.
	return custom || n.isField() || n.isEditor() || n.tag == "a" && !n.has("href") || slices.Contains([]string{"dialog", "summary", "option", "area"}, n.tag)
}

// inPointer reports whether the nearest box around a node has the pointer for its cursor, which the node then inherits.
func (n *node) inPointer() bool {
	above := n.parent
	for above != nil && above.styles == nil {
		above = above.parent
	}
	return above != nil && above.style(cursor) == "pointer"
}
