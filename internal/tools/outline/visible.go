package outline

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
)

const (
	leastOpacity   = 0.1
	leastFontSize  = 5         // px
	leastFrameSize = 10        // px, with its border
	maxOverlaps    = 2_000_000 // comparisons of a text with what may lie under it, in one document
)

// visibleArea is what a node's ancestors leave to be seen of it.
type visibleArea struct {
	// A positioned box escapes the clipping of ancestors that do not contain it.
	flow, absolute, fixed rect
	opacity               float64
	backdrop              colour
	inert                 bool
	gradientText          bool
}

type visibilityWalker struct {
	colours  map[string]colour
	painted  []*node // boxes with a picture or a background
	overlaps int
}

// look finds out which nodes a person could see, by scrolling if need be.
func (d *document) look(backdrop colour) {
	l := visibilityWalker{colours: map[string]colour{}}
	for _, n := range d.nodes {
		if n.tag == "meta" && n.attributes["name"] == "color-scheme" || n.tag == "html" && n.styles != nil && l.colour(n, textFill).blendsInto(white) {
			backdrop = colour{} // The canvas may be dark.
		}
		if n.tag != "#text" && n.style(visibility) == "visible" && (n.isPicture() || l.colour(n, backgroundColour).alpha > 0) {
			l.painted = append(l.painted, n)
		}
	}
	root := d.nodes[0]
	width, height := root.box.width(), root.box.height()
	page := rect{0, 0, 3 * width, math.Inf(1)}
	window := rect{d.scrollX, d.scrollY, d.scrollX + width, d.scrollY + height}
	for _, child := range root.children {
		l.visit(child, visibleArea{flow: page, absolute: page, fixed: window, opacity: 1, backdrop: backdrop})
	}
}

// layoutDeferred reports whether the browser has yet to lay out a section's content, so that nothing is known of it.
func (n *node) layoutDeferred() bool {
	return n.style(contentVisibility) == "auto" && n.style(visibility) == "visible" && len(n.children) > 0 &&
		!slices.ContainsFunc(n.children, func(child *node) bool { return child.styles != nil })
}

func (n *node) isPicture() bool {
	return slices.Contains([]string{"img", "svg", "video", "canvas"}, n.tag) || n.styles != nil && n.style(backgroundImage) != "none"
}

func (l *visibilityWalker) colour(n *node, style int) colour {
	c, parsed := l.colours[n.style(style)]
	if !parsed {
		c = parseColour(n.style(style))
		l.colours[n.style(style)] = c
	}
	return c
}

func (l *visibilityWalker) visit(n *node, s visibleArea) {
	if n.tag == "#text" {
		l.seeText(n, s)
		return
	}
	if strings.HasPrefix(n.tag, "::") && n.tag != "::before" && n.tag != "::after" {
		return
	}
	s.inert = s.inert || n.has("inert")
	if n.styles != nil { // The children of display: contents have boxes, though it has none.
		if n.clippedAway() {
			return
		}
		s = l.enter(n, s)
	}
	if n.style(contentVisibility) == "hidden" {
		return
	}
	closed := n.tag == "details" && !n.has("open")
	for _, child := range n.children {
		if !closed || child.tag == "summary" {
			l.visit(child, s)
		}
	}
}

// enter judges an element's own box, and returns the visible area of its children.
func (l *visibilityWalker) enter(n *node, s visibleArea) visibleArea {
	if n.style(overlay) == "auto" { // The top layer is above all that its ancestors do.
		s.opacity = 1
	}
	switch n.style(position) {
	case "absolute":
		s.flow = s.absolute
	case "fixed":
		s.flow = s.fixed
	}
	if own, err := strconv.ParseFloat(n.style(opacity), 64); err == nil {
		s.opacity *= own
	}
	if _, arguments, found := strings.Cut(n.style(filter), "opacity("); found {
		s.opacity *= at(numbers(arguments, 1), 0)
	}
	s.backdrop = l.colour(n, backgroundColour).over(s.backdrop)
	if n.style(backgroundImage) != "none" {
		s.backdrop = colour{}
		s.gradientText = s.gradientText || n.style(backgroundClip) == "text"
	}
	placed := n.style(visibility) == "visible" && n.box.within(s.flow).shows()
	n.visible, n.transparent = placed && s.opacity >= leastOpacity, placed && s.opacity < leastOpacity
	if n.isFrame() && min(n.box.width(), n.box.height()) < leastFrameSize {
		n.visible = false
	}
	n.backdrop, n.inert = s.backdrop, s.inert
	if n.visible && (n.data != "" || n.isNative()) {
		if n.legible = l.legible(n, s); n.legible {
			n.text = n.data
		}
	}
	// The overflow of html and body is the window's.
	if n.tag != "html" && n.tag != "body" && n.style(display) != "inline" {
		s.flow = n.inside(s.flow)
	}
	if n.style(transform) != "none" {
		s.absolute, s.fixed = s.flow, s.flow
	} else if n.style(position) != "static" {
		s.absolute = s.flow
	}
	return s
}

// inside returns where the content of a box can be seen, or be scrolled into sight from.
func (n *node) inside(outer rect) rect {
	seen, inner := n.box.within(outer), outer
	reach := func(overflow string, from, to, beyond float64) (float64, float64) {
		if (overflow == "auto" || overflow == "scroll") && seen.shows() {
			return from - max(beyond, 0), to + max(beyond, 0)
		}
		return from, to
	}
	if overflow := n.style(overflowX); overflow != "visible" {
		inner.left, inner.right = reach(overflow, seen.left, seen.right, n.scrolls.width()-seen.width())
	}
	if overflow := n.style(overflowY); overflow != "visible" {
		inner.top, inner.bottom = reach(overflow, seen.top, seen.bottom, n.scrolls.height()-seen.height())
	}
	return inner
}

func (l *visibilityWalker) seeText(n *node, s visibleArea) {
	if strings.TrimSpace(n.data) == "" {
		n.text = " "
		return
	}
	n.visible = n.style(visibility) == "visible" && s.opacity >= leastOpacity && n.box.within(s.flow).shows() && l.legible(n, s)
	if !n.visible {
		return
	}
	n.text = n.data
	if !slices.ContainsFunc(n.lines, func(line textLine) bool { return line.box.shows() && !line.box.within(s.flow).shows() }) {
		return
	}
	units := utf16.Encode([]rune(n.data))
	var kept []string
	for _, line := range n.lines {
		if end := line.start + line.length; line.box.within(s.flow).shows() && line.start >= 0 && line.start <= end && end <= len(units) {
			kept = append(kept, string(utf16.Decode(units[line.start:end])))
		}
	}
	n.text = strings.Join(kept, " ")
}

func (l *visibilityWalker) legible(n *node, s visibleArea) bool {
	size, _ := strconv.ParseFloat(strings.TrimSuffix(n.style(fontSize), "px"), 64)
	if size < leastFontSize || n.box.height() < leastFontSize { // A transform shrinks the box, not the font.
		return false
	}
	ink := l.colour(n, textFill)
	return s.gradientText || !ink.blendsInto(s.backdrop) || ink.alpha >= leastOpacity && l.liesOnOther(n, ink)
}

// liesOnOther reports whether text stands out from a box that is not its ancestor, as a caption on a photograph does.
func (l *visibilityWalker) liesOnOther(n *node, ink colour) bool {
	if l.overlaps += len(l.painted); l.overlaps > maxOverlaps {
		return false
	}
	return slices.ContainsFunc(l.painted, func(p *node) bool {
		shared := n.box.within(p.box)
		return shared.width() > n.box.width()/2 && shared.height() > n.box.height()/2 && !p.holds(n) &&
			(p.isPicture() || !ink.blendsInto(l.colour(p, backgroundColour).over(white)))
	})
}

func (n *node) holds(inner *node) bool {
	for inner != nil && inner != n {
		inner = inner.parent
	}
	return inner == n
}
