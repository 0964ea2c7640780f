package outline

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

const (
	maxElements = 10_000  //limit:outline-controls
	maxText     = 1 << 20 // bytes; controls go on after it //limit:outline-text
	cutNotice   = "[this page is too large, and a part of it is left out]"
)

// A writer walks documents in reading order.
type writer struct {
	pager
	firstRef int
	elements []Element
	run      strings.Builder // page text, merged before it is sanitized
	before   string          // the last text written
	marker   string          // a marker that waits for something to follow it
	written  int
	oneLine  int // above 0 within a row or a heading
	mute     int // above 0 where the text is shown as a name
	cut      bool
	doc      *document
	hoisted  map[*node]bool
}

func (w *writer) finish() *Outline {
	w.endLine()
	if w.cut {
		w.add(cutNotice)
	}
	disambiguate(w.elements)
	return &Outline{pages: w.allPages(), elements: w.elements}
}

// document puts modal dialogs first. One that makes the rest inert stands alone.
func (w *writer) document(d *document) {
	outer, hoisted := w.doc, w.hoisted
	defer func() { w.doc, w.hoisted = outer, hoisted }()
	w.doc, w.hoisted = d, map[*node]bool{}
	for _, n := range slices.Backward(d.nodes) {
		native := n.tag == "dialog" && n.style(overlay) == "auto"
		// Of stacked dialogs the tree has only the topmost.
		if !n.visible || !n.isDialog() || n.property("modal") != "true" {
			continue
		}
		w.section(n, "modal dialog")
		w.hoisted[n] = true
		if native {
			return
		}
	}
	w.children(d.nodes[0])
}

func (n *node) isDialog() bool {
	return n.tag == "dialog" || slices.Contains([]string{"dialog", "alertdialog"}, n.attributes["role"])
}

func (n *node) isRow() bool { return n.tag == "tr" || n.accessible.role == "row" }

func (n *node) isHeading() bool {
	return n.accessible.role == "heading" || len(n.tag) == 2 && n.tag[0] == 'h' && n.tag[1] >= '1' && n.tag[1] <= '6'
}

// laysOut reports whether a row holds a part of the page rather than data.
func (n *node) laysOut() (found bool) {
	n.each(func(inner *node) bool {
		found = found || inner.tag == "table" || inner.isHeading() || inner.isFrame()
		return !found
	})
	return found
}

func (w *writer) node(n *node) {
	if w.hoisted[n] {
		return
	}
	// Hidden boxes do not break a line, or they could split what a person reads as one word.
	block := n.isBlock() && (n.visible || n.tag == "br")
	if block {
		w.endLine()
	}
	switch {
	case n.role != "":
		w.control(n)
	case n.isField():
	case n.layoutDeferred():
		w.mark("[section that is drawn only when scrolled to]")
		w.children(n)
	case !n.visible:
		w.children(n)
	case n.isFrame():
		w.frame(n)
	case n.unnamedShapes > 0:
		w.mark("[drawing with " + strconv.Itoa(n.unnamedShapes) + " unnamed parts to click]")
		w.children(n)
	case n.isDialog():
		w.section(n, "dialog")
	case n.isRow() && !n.laysOut():
		w.row(n)
	case n.isHeading():
		w.line("[heading]", func() { w.children(n) })
	case n.accessible.role == "alert":
		w.line("[alert]", func() { w.children(n) })
	default:
		w.children(n)
	}
	if block {
		w.endLine()
	}
}

func (w *writer) children(n *node) {
	if n.naming {
		w.mute++
		defer func() { w.mute-- }()
	}
	if w.mute == 0 {
		w.text(n.text)
	}
	for _, child := range n.children {
		w.node(child)
	}
}

func (w *writer) text(text string) {
	if room := maxText - w.written; len(text) > room {
		text, w.cut = strings.ToValidUTF8(text[:room], ""), true
	}
	w.written += len(text)
	w.run.WriteString(text)
}

func (w *writer) control(n *node) {
	if len(w.elements) == maxElements {
		w.cut = true
		return
	}
	w.flush()
	of := cmp.Or(n.field, n)
	e := Element{
		Ref: "e" + strconv.Itoa(w.firstRef+len(w.elements)), Frame: w.doc.frame, Backend: n.backend,
		Locator: Locator{Role: n.role, Name: w.doc.name(n), Near: cmp.Or(n.near(), w.before, "the top of the page")},
		Value:   cut(of.currentValue(), maxValue), Secret: of.secret, Disabled: n.inert || of.property("disabled") == "true",
		Markup: Markup{n.attributes["role"], n.attributes["type"]},
	}
	e.notes = notesOn(of, e)
	w.elements = append(w.elements, e)
	w.put(e.describe())
	// Text that the name or the value had no room for follows in full.
	if n.isField() {
		if n.legible && cut(e.Value, maxShownValue) != e.Value {
			w.text(n.value)
		}
		return
	}
	limit := maxName
	if n.takesText() {
		limit = maxShownValue
	}
	if text := n.seenText(false); n.secret || cut(text, limit) == text {
		w.mute++
		defer func() { w.mute-- }()
	}
	w.children(n)
}

func (w *writer) frame(n *node) {
	if n.content == nil {
		w.mark("[frame that could not be read]")
		return
	}
	mute := w.mute
	w.mute = 0
	w.mark("[frame]")
	w.document(n.content)
	w.mark("[end of frame]")
	w.mute = mute
}

func (w *writer) section(n *node, kind string) {
	w.mark("[" + kind + "]")
	w.children(n)
	w.mark("[end of dialog]")
}

func (w *writer) row(n *node) {
	w.line("[row]", func() {
		first := true
		for _, cell := range n.children {
			if cell.visible && cell.tag != "#text" {
				if w.flush(); !first {
					w.put("|")
				}
				first = false
			}
			w.node(cell)
		}
	})
}

// line writes content on one line after a marker, or nothing if there is no content.
func (w *writer) line(marker string, content func()) {
	w.endLine()
	w.flush()
	w.marker = cmp.Or(w.marker, marker)
	w.oneLine++
	content()
	w.flush()
	w.oneLine--
	w.marker = ""
	w.endLine()
}

func (w *writer) mark(marker string) {
	w.endLine()
	w.flush()
	w.put(marker)
	w.endLine()
}

// put adds a piece that no page break divides.
func (w *writer) put(piece string) {
	if w.marker != "" {
		piece, w.marker = w.marker+" "+piece, ""
	}
	w.add(piece)
}

func (w *writer) flush() {
	text := Sanitize(w.run.String())
	w.run.Reset()
	if w.oneLine > 0 {
		text = strings.ReplaceAll(text, "|", "¦")
	}
	if hasWord(text) {
		w.before = cut(text, maxNear)
	}
	for text != "" {
		var piece string
		piece, text = firstPiece(text)
		w.put(piece)
	}
}

func (w *writer) endLine() {
	if w.oneLine > 0 {
		w.run.WriteByte(' ')
		return
	}
	w.flush()
	w.breakLine()
}
