package arbiter

import (
	"sync"

	"sallyport/internal/gate/dom"
	"sallyport/internal/gate/pagestate"
	"sallyport/policy"
)

const (
	maxDocuments = 4096 // shown to the person
	minCode      = 4    // characters
)

// person is the state of a take-over.
type person struct {
	mu        sync.Mutex
	by        string // "" unless a person has the page
	takeovers int
	begun     chan struct{}   // closed by the next take-over
	typedIn   map[string]bool // documents
	fresh     map[string]bool // documents that were loaded for them, and have not posted themselves
}

var takenOver = Refusal{
	Reason:  policy.ReasonTakenOver,
	Message: "A person took the page over, and nothing was sent.", Fix: "Look at the page again before you retry.",
}

// TakeOver withdraws the open questions and ends every permit.
func (a *Arbiter) TakeOver(by string) {
	p := &a.person
	p.mu.Lock()
	close(p.begun)
	p.by, p.takeovers, p.begun, p.typedIn, p.fresh = by, p.takeovers+1, make(chan struct{}), map[string]bool{}, map[string]bool{}
	p.mu.Unlock()
	a.dropPermits(func(*permit) bool { return true })
}

// HandBack ends the person's permits.
func (a *Arbiter) HandBack() {
	a.dropPermits(func(*permit) bool { return true })
	a.person.mu.Lock()
	defer a.person.mu.Unlock()
	a.person.by = ""
}

// InCharge names the person who has the page, if one does.
func (a *Arbiter) InCharge() string {
	a.person.mu.Lock()
	defer a.person.mu.Unlock()
	return a.person.by
}

// PersonTyped notes where the person types. text is all since their last click, Tab or Enter.
// A one-time code gets a permit, since a page may send it as soon as it is whole, with no press.
func (a *Arbiter) PersonTyped(t pagestate.Typing, text string) {
	p := &a.person
	p.mu.Lock()
	inCharge := p.by != ""
	if inCharge && len(p.typedIn) < maxDocuments {
		p.typedIn[t.Document] = true
	}
	p.mu.Unlock()
	if inCharge && t.Code && !a.asksNobody() && len(text) >= minCode && !t.Supplied && unmodified(t.Tab) {
		a.permits.issue(&permit{tab: t.Tab, read: dom.Reading{URL: t.Field.URL}, byHand: true, code: text})
	}
}

// next returns how many take-overs there have been, and a channel that the next one closes.
func (p *person) next() (takeovers int, begun <-chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.takeovers, p.begun
}

func (p *person) noteLoaded(tab pagestate.Tab) {
	document := tab.Document()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.by != "" && len(p.fresh) < maxDocuments {
		p.fresh[document] = true
	}
}
