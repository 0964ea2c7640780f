package arbiter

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

// typing holds, in memory only, how the agent's latest texts begin. It labels and orders, and decides nothing.
type typing struct {
	mu    sync.Mutex
	texts []typedStart
}

type typedStart struct {
	tab     pagestate.Tab
	text    string
	waiting bool // no write has carried it since it was last added to
}

// Typing notes text that the agent puts into a tab.
func (a *Arbiter) Typing(tab pagestate.Tab, text string, continues bool) {
	t := &a.typing
	t.mu.Lock()
	defer t.mu.Unlock()
	texts := slices.Clone(t.texts)
	if last := len(texts) - 1; continues && last >= 0 && texts[last].tab == tab {
		text, texts = texts[last].text+text, texts[:last]
	}
	text, _, _ = strings.Cut(strings.TrimLeft(text, " \r\n"), "\n") // An editor may wrap each line in markup.
	t.texts = append(texts[max(0, len(texts)+1-maxTexts):], typedStart{tab, strings.Clone(text[:min(len(text), maxTextPrefix)]), true})
}

func (t *typing) now() []typedStart {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.texts
}

func (t *typing) any() bool { return len(t.now()) > 0 }

// waits is true if some typed text has not left.
func (t *typing) waits() bool {
	return slices.ContainsFunc(t.now(), func(s typedStart) bool { return s.waiting })
}

func (t *typing) leave(tab pagestate.Tab) {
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

// holds is true for a value with typed text in it.
func (t *typing) holds(value string) bool {
	return slices.ContainsFunc(t.now(), func(s typedStart) bool { return s.within(value) })
}

// is is true for a value that is a typed text, or as much of one as had been typed.
func (t *typing) is(value string) bool {
	return slices.ContainsFunc(t.now(), func(s typedStart) bool {
		return strings.HasPrefix(s.text, value) || len(s.text) == maxTextPrefix && strings.HasPrefix(value, s.text)
	})
}

// typedIn is what a write holds of typed text.
type typedIn struct {
	found, waiting bool
	tab            pagestate.Tab
}

func (t *typing) in(p *payload.Payload) (in typedIn) {
	for _, s := range t.now() {
		if s.carriedBy(p) {
			in = typedIn{true, in.waiting || s.waiting, s.tab}
		}
	}
	return in
}

func (t *typing) delivered(p *payload.Payload) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.texts = slices.Clone(t.texts)
	for i, s := range t.texts {
		t.texts[i].waiting = s.waiting && !s.carriedBy(p)
	}
}
