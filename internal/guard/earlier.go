package guard

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync"

	"sallyport/internal/gate/approval"
	"sallyport/internal/gate/arbiter"
	"sallyport/internal/gate/mask"
	"sallyport/internal/text/plaintext"
)

const (
	maxEarlierBytes = 4 << 20 // of all that a run remembers; the oldest questions go first
	maxEarlierValue = 300     // runes that are kept to be shown
	maxGone         = 32
	bytesPerValue   = 128 // beside its texts
)

// earlierQuestions remembers what a run's questions showed, so that a repeat can mark what differs. It decides nothing.
type earlierQuestions struct {
	masked func(string) string

	mu    sync.Mutex
	all   []*earlierQuestion // oldest first
	bytes int
}

func (all *earlierQuestions) hooks() arbiter.Guard {
	return arbiter.Guard{
		Label:  all.compare,
		Closed: func(q approval.Question, outcome approval.Outcome, _ approval.Answer) { all.noteOutcome(q.ID, outcome) },
	}
}

type digest = [sha256.Size]byte

type earlierQuestion struct {
	id                   string
	outcome              approval.Outcome
	subject, operations  digest
	address, attachments digest
	values               map[string]earlierValue
	bytes                int
}

type earlierValue struct {
	label, text string
	digest      digest // of the whole value, with its type
}

func digestOf(values ...any) digest { return sha256.Sum256(fmt.Appendf(nil, "%#v", values)) }

// eachValue visits a question's fields and facts, each under a key that is its own.
func eachValue(q approval.Question, l *arbiter.Labels, visit func(key string, v earlierValue, change *approval.Change)) {
	seen := map[string]int{}
	one := func(key, label, text string, whole digest, change *approval.Change) {
		seen[key]++
		visit(fmt.Sprint(seen[key], " ", key), earlierValue{plaintext.Line(label, mask.MaxName), plaintext.Line(text, maxEarlierValue), whole}, change)
	}
	write := 0
	for i, f := range q.Fields {
		key, text := fmt.Sprintf("%d %q", write, f.Name), f.Value
		switch {
		case f.Heads:
			write++
			continue
		case f.Name == "":
			key += f.Label
		case f.JSON != nil:
			if key = fmt.Sprintf("%d %#v", write, f.JSON.Path); f.JSON.Type == "string" {
				text = `"` + text + `"`
			}
		}
		one(key, f.Label, text, digestOf(text, f.Sent, f.Hidden), &l.Fields[i])
	}
	for i, f := range q.Facts {
		one("fact "+f.Label, f.Label, f.Value, digestOf(f.Value), &l.Facts[i])
	}
}

func remember(q approval.Question, l *arbiter.Labels) *earlierQuestion {
	e := &earlierQuestion{id: q.ID, attachments: digestOf(q.Attachments), values: map[string]earlierValue{}, bytes: 4 * bytesPerValue}
	var names []string
	for _, o := range q.Operations {
		names = append(names, o.Name)
	}
	e.operations, e.subject = digestOf(names), digestOf(q.Kind, q.Summary)
	if r := q.Request; r != nil {
		path, _, _ := strings.Cut(r.URL, "?")
		e.subject, e.address = digestOf(q.Kind, r.Method, path), digestOf(r.URL)
	}
	eachValue(q, l, func(key string, v earlierValue, _ *approval.Change) {
		e.values[key] = v
		e.bytes += len(key) + len(v.label) + len(v.text) + bytesPerValue
	})
	return e
}

// before finds the last question about the same operations or, since a value may be pinned in those, with much the same fields.
func (all *earlierQuestions) before(now *earlierQuestion) (alike *earlierQuestion) {
	for _, old := range slices.Backward(all.all) {
		switch {
		case old.subject != now.subject:
		case old.operations == now.operations:
			return old
		case alike == nil && old.resembles(now):
			alike = old
		}
	}
	return alike
}

// resembles is true if two thirds of all their fields are in both.
func (e *earlierQuestion) resembles(other *earlierQuestion) bool {
	shared := 0
	for key := range e.values {
		if _, has := other.values[key]; has {
			shared++
		}
	}
	return 3*shared >= 2*(len(e.values)+len(other.values)-shared)
}

func (all *earlierQuestions) compare(q approval.Question, l *arbiter.Labels) {
	now := remember(q, l)
	all.mu.Lock()
	old := all.before(now)
	if old != nil {
		l.Earlier = &approval.Earlier{ID: old.id, Outcome: old.outcome}
	}
	if now.bytes <= maxEarlierBytes {
		all.all, all.bytes = append(all.all, now), all.bytes+now.bytes
	}
	for all.bytes > maxEarlierBytes {
		all.bytes -= all.all[0].bytes
		all.all = slices.Delete(all.all, 0, 1)
	}
	all.mu.Unlock()
	if old == nil {
		return
	}
	// What has become a secret since, or was typed by a person, is not shown again.
	eachValue(q, l, func(key string, v earlierValue, change *approval.Change) {
		if was, had := old.values[key]; !had {
			change.New = true
		} else if was.digest != v.digest {
			change.Was = new(all.masked(was.text))
		}
	})
	for key, was := range old.values {
		if _, has := now.values[key]; !has {
			l.Earlier.Gone = append(l.Earlier.Gone, all.masked(was.label))
		}
	}
	if slices.Sort(l.Earlier.Gone); len(l.Earlier.Gone) > maxGone {
		l.Earlier.Gone = append(l.Earlier.Gone[:maxGone], "…")
	}
	if old.address != now.address {
		l.Earlier.Other = append(l.Earlier.Other, "address")
	}
	if old.attachments != now.attachments {
		l.Earlier.Other = append(l.Earlier.Other, "attachments")
	}
}

func (all *earlierQuestions) noteOutcome(id string, outcome approval.Outcome) {
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, e := range slices.Backward(all.all) {
		if e.id == id {
			e.outcome = outcome
			return
		}
	}
}
