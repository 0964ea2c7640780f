package journal

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"sallyport/internal/answer/liveinput"
	"sallyport/internal/gate/approval"
	"sallyport/internal/gate/mask"
)

const maxTyped = 512 // runs of keys and fields

// typedTexts keeps what people have typed out of the record and the logs. Unlike a password, it may show in a question.
type typedTexts struct {
	live func() bool // a person has the page

	mu    sync.Mutex
	texts []typedText
}

type typedText struct {
	liveinput.Typed
	id        string
	spellings func() *regexp.Regexp
}

var (
	addressTail = regexp.MustCompile(`(https?://[^\s?#]*[?#])\S+`)
	queryValue  = regexp.MustCompile(`=[^&#\s]+`)
	// ownDetails hold our words, and never a page's.
	ownDetails = []string{"by", "dest", "digest", "id", "key", "kind", "mode", "question", "request", "role", "settled", "severity", "sha256", "standing"}
)

func (t *typedTexts) note(id string, typed liveinput.Typed) {
	if typed.Text == "" {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	others := slices.DeleteFunc(slices.Clone(t.texts), func(old typedText) bool { return old.id == id })
	spellings := sync.OnceValue(func() *regexp.Regexp { return mask.Spell([]string{typed.Text}) })
	t.texts = append(others[max(0, len(others)+1-maxTyped):], typedText{typed, id, spellings})
}

func (t *typedTexts) now() []typedText {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.texts
}

func (t *typedTexts) all() (all []liveinput.Typed) {
	for _, text := range t.now() {
		if !slices.Contains(all, text.Typed) {
			all = append(all, text.Typed)
		}
	}
	return all
}

func (t *typedTexts) scrub(text string) string {
	if t.live() { // A page may send each key as it comes.
		text = addressTail.ReplaceAllString(text, "${1}REDACTED")
	}
	for _, typed := range t.now() {
		if text == typed.Text {
			return mask.Withheld
		}
		if spellings := typed.spellings(); spellings != nil {
			text = spellings.ReplaceAllLiteralString(text, "REDACTED")
		} else if pair := "=" + url.QueryEscape(typed.Text); strings.Contains(text, pair) {
			text = queryValue.ReplaceAllStringFunc(text, func(found string) string {
				if found == pair {
					return "=REDACTED"
				}
				return found
			})
		}
	}
	return text
}

// detail scrubs a line's detail, or a part of it.
func (t *typedTexts) detail(value any) any {
	switch v := value.(type) {
	case string:
		return t.scrub(v)
	case []any:
		clean := make([]any, len(v))
		for i, item := range v {
			clean[i] = t.detail(item)
		}
		return clean
	case map[string]any:
		clean := make(map[string]any, len(v))
		for name, item := range v {
			if clean[name] = item; !slices.Contains(ownDetails, name) {
				clean[name] = t.detail(item)
			}
		}
		return clean
	}
	return value
}

// fields withholds every value while a person has the page, which may have reshaped what they typed.
func (t *typedTexts) fields(fields []approval.Field) []approval.Field {
	live := t.live()
	fields = slices.Clone(fields)
	for i := range fields {
		f := &fields[i]
		if f.Label, f.Name, f.Value = t.scrub(f.Label), t.scrub(f.Name), t.scrub(f.Value); live {
			f.Value = mask.Withheld
		}
	}
	return fields
}

// question is a question without what a person typed.
func (t *typedTexts) question(q approval.Question) approval.Question {
	q.Page, q.Summary, q.Fields = t.scrub(q.Page), t.scrub(q.Summary), t.fields(q.Fields)
	q.Facts, q.Warnings = slices.Clone(q.Facts), slices.Clone(q.Warnings)
	for i := range q.Facts {
		q.Facts[i].Value = t.scrub(q.Facts[i].Value)
	}
	for i, text := range q.Warnings {
		q.Warnings[i] = t.scrub(text)
	}
	if q.Request != nil {
		request := *q.Request
		request.URL, q.Request = t.scrub(request.URL), &request
	}
	return q
}
