package outline

import (
	"context"
	"slices"
	"strings"
)

// The computed styles that a snapshot is asked for, in the order of styleNames.
const (
	display = iota
	visibility
	opacity
	overflowX
	overflowY
	position
	transform
	clip
	clipPath
	filter
	contentVisibility
	overlay
	fontSize
	textFill
	textSecurity
	backgroundColour
	backgroundImage
	backgroundClip
	cursor
)

var styleNames = []string{"display", "visibility", "opacity", "overflow-x", "overflow-y", "position", "transform", "clip",
	"clip-path", "filter", "content-visibility", "overlay", "font-size", "-webkit-text-fill-color", "-webkit-text-security",
	"background-color", "background-image", "background-clip", "cursor"}

// A document is one frame's nodes, in the order of the flat tree, which has shadow trees in place.
type document struct {
	frame   Frame
	nodes   []*node
	scrollX float64
	scrollY float64
	secrets []string // the values of its secret fields
}

type node struct {
	// From the snapshot.
	index            int
	backend          int64
	tag              string // in lower case; also #text, ::before and the like
	data, value      string // a text node's text; a field's value
	attributes       map[string]string
	parent           *node
	children         []*node
	styles           []string // nil without a box
	box, scrolls     rect
	lines            []textLine
	checked, listens bool

	// From the accessibility tree.
	accessible accessible

	// From look.
	visible, legible bool
	transparent      bool // it would be visible but for its opacity
	inert            bool
	text             string // the part of data that can be seen
	backdrop         colour

	// From findControls.
	role          string // set for a control
	labels        []*node
	field         *node // the hidden field that this label stands for
	naming        bool  // its text is shown as a field's name
	secret        bool
	unnamedShapes int // of a drawing that has too many to list
	content       *document
}

// A textLine is the part of a text, in UTF-16 units, that lies on one line.
type textLine struct {
	box           rect
	start, length int
}

func (n *node) style(which int) string { return at(n.styles, which) }
func (n *node) isFrame() bool          { return n.tag == "iframe" || n.tag == "frame" }
func (n *node) inputType() string      { return strings.ToLower(n.attributes["type"]) }

func (n *node) has(attribute string) bool {
	_, has := n.attributes[attribute]
	return has
}

// at returns the zero value for an index that is out of range, as -1 is in a snapshot.
func at[T any](list []T, i int) (item T) {
	if i >= 0 && i < len(list) {
		return list[i]
	}
	return item
}

type sparse struct{ Index, Value []int }

type snapshotDocument struct {
	FrameID                      int
	ScrollOffsetX, ScrollOffsetY float64
	Nodes                        struct {
		ParentIndex, NodeName, NodeValue                                 []int
		BackendNodeID                                                    []int64
		Attributes                                                       [][]int
		TextValue, InputValue, InputChecked, OptionSelected, IsClickable sparse
	}
	Layout struct {
		NodeIndex, Text     []int
		Styles              [][]int
		Bounds, ScrollRects [][]float64
	}
	TextBoxes struct {
		LayoutIndex, Start, Length []int
		Bounds                     [][]float64
	}
}

func (r *reader) capture(ctx context.Context, session Session) error {
	var snapshot struct {
		Documents []snapshotDocument
		Strings   []string
	}
	params := map[string]any{"computedStyles": styleNames, "includeDOMRects": true}
	if err := session.Call(ctx, "DOMSnapshot.captureSnapshot", params, &snapshot); err != nil {
		return err
	}
	for _, s := range snapshot.Documents {
		id := at(snapshot.Strings, s.FrameID)
		if r.captured[id] != nil {
			continue
		}
		count := min(len(s.Nodes.ParentIndex), maxNodes-r.nodes)
		r.nodes += count
		r.cut = r.cut || count < len(s.Nodes.ParentIndex)
		d := &document{nodes: s.nodes(snapshot.Strings, count), scrollX: s.ScrollOffsetX, scrollY: s.ScrollOffsetY}
		s.layOut(d.nodes, snapshot.Strings)
		r.captured[id] = d
	}
	return nil
}

func (s *snapshotDocument) nodes(texts []string, count int) []*node {
	nodes := make([]*node, 0, count)
	for i := range count {
		n := &node{index: i, backend: at(s.Nodes.BackendNodeID, i), parent: at(nodes, s.Nodes.ParentIndex[i]),
			tag: strings.ToLower(at(texts, at(s.Nodes.NodeName, i))), data: at(texts, at(s.Nodes.NodeValue, i))}
		if pairs := at(s.Nodes.Attributes, i); len(pairs) > 0 {
			n.attributes = map[string]string{}
			for pair := range slices.Chunk(pairs, 2) {
				n.attributes[at(texts, pair[0])] = at(texts, at(pair, 1))
			}
		}
		nodes = append(nodes, n)
	}
	for _, last := range []bool{false, true} { // A snapshot lists ::after before the children.
		for _, n := range nodes {
			if n.parent != nil && (n.tag == "::after") == last {
				n.parent.children = append(n.parent.children, n)
			}
		}
	}
	each := func(list sparse, set func(n *node, value string)) {
		for i, index := range list.Index {
			if n := at(nodes, index); n != nil {
				set(n, at(texts, at(list.Value, i)))
			}
		}
	}
	each(s.Nodes.TextValue, func(n *node, value string) { n.value = value })
	each(s.Nodes.InputValue, func(n *node, value string) { n.value = value })
	each(s.Nodes.InputChecked, func(n *node, _ string) { n.checked = true })
	each(s.Nodes.OptionSelected, func(n *node, _ string) { n.checked = true })
	each(s.Nodes.IsClickable, func(n *node, _ string) { n.listens = true })
	return nodes
}

func (s *snapshotDocument) layOut(nodes []*node, texts []string) {
	for i, index := range s.Layout.NodeIndex {
		n := at(nodes, index)
		if n == nil {
			continue
		}
		if n.tag == "::before" || n.tag == "::after" {
			n.data += at(texts, at(s.Layout.Text, i))
		}
		if n.styles != nil {
			continue
		}
		n.box, n.scrolls = rectOf(at(s.Layout.Bounds, i)), rectOf(at(s.Layout.ScrollRects, i))
		n.styles = make([]string, 0, len(styleNames))
		for _, style := range at(s.Layout.Styles, i) {
			n.styles = append(n.styles, at(texts, style))
		}
	}
	boxes := s.TextBoxes
	for i, layout := range boxes.LayoutIndex {
		if n := at(nodes, at(s.Layout.NodeIndex, layout)); n != nil && n.tag == "#text" {
			n.lines = append(n.lines, textLine{rectOf(at(boxes.Bounds, i)), at(boxes.Start, i), at(boxes.Length, i)})
		}
	}
}
