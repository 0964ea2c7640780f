// Package typing remembers how the agent's latest texts begin. That labels and orders questions, and decides nothing.
package typing

import (
	"slices"
	"strings"
	"sync"

	"sallyport/internal/gate/dom"
	"sallyport/internal/gate/pagestate"
	"sallyport/internal/gate/payload"
)

const (
	maxTexts      = 64
	maxTextPrefix = 48 // bytes of one text that are looked for
	minTextWithin = 3  // a shorter one counts only as a whole value
)

// Texts holds them, in memory only. The zero value is ready.
type Texts struct {
	mu    sync.Mutex
	texts []typedStart
}

type typedStart struct {
	tab     pagestate.Tab
	text    string
	waiting bool // no write has carried it since it was last added to
}

// Typing notes text that the agent puts into a tab.
func (t *Texts) Typing(tab pagestate.Tab, text string, continues bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	texts := slices.Clone(t.texts)
	if last := len(texts) - 1; continues && last >= 0 && texts[last].tab == tab {
		text, texts = texts[last].text+text, texts[:last]
	}
	text, _, _ = strings.Cut(strings.TrimLeft(text, " \r\n"), "\n") // An editor may wrap each line in markup.
	t.texts = append(texts[max(0, len(texts)+1-maxTexts):], typedStart{tab, strings.Clone(text[:min(len(text), maxTextPrefix)]), true})
}

func (t *Texts) now() []typedStart {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.texts
}

// Any is true once the agent has typed into a page that is still shown.
func (t *Texts) Any() bool { return len(t.now()) > 0 }

// Waits is true if some typed text has not left.
func (t *Texts) Waits() bool {
	return slices.ContainsFunc(t.now(), func(s typedStart) bool { return s.waiting })
}

// Forget drops what was typed into a tab.
func (t *Texts) Forget(tab pagestate.Tab) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.texts = slices.DeleteFunc(slices.Clone(t.texts), func(s typedStart) bool { return s.tab == tab })
}

func (s typedStart) within(value string) bool {
	text := strings.TrimSpace(s.text)
	return text != "" && (value == text || len(text) >= minTextWithin && strings.Contains(value, text))
}

func (s typedStart) carriedBy(p *payload.Payload) bool {
	return s.within(p.Text) || slices.ContainsFunc(p.Fields, func(e dom.Entry) bool { return s.within(e.Value) && !p.Describes(e) })
}

// Holds is true for a value with typed text in it.
func (t *Texts) Holds(value string) bool {
	return slices.ContainsFunc(t.now(), func(s typedStart) bool { return s.within(value) })
}

// Is is true for a value that is a typed text, or as much of one as had been typed.
func (t *Texts) Is(value string) bool {
	return slices.ContainsFunc(t.now(), func(s typedStart) bool {
		return strings.HasPrefix(s.text, value) || len(s.text) == maxTextPrefix && strings.HasPrefix(value, s.text)
	})
}

// Carried is what a write holds of typed text.
type Carried struct {
	Found, Waiting bool
	Tab            pagestate.Tab
}

// In looks for the texts in a write.
func (t *Texts) In(p *payload.Payload) (in Carried) {
	for _, s := range t.now() {
		if s.carriedBy(p) {
			in = Carried{true, in.Waiting || s.waiting, s.tab}
		}
	}
	return in
}

// Delivered notes that a write has left.
func (t *Texts) Delivered(p *payload.Payload) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.texts = slices.Clone(t.texts)
	for i, s := range t.texts {
		t.texts[i].waiting = s.waiting && !s.carriedBy(p)
	}
}
