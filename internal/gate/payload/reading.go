package payload

import (
	"fmt"
	"slices"
	"strconv"

	"sallyport/internal/gate/dom"
)

// binding is what an approval is bound to.
type binding struct {
	exact  []string // must stay as they are
	values []string // a page may write them out anew when a field loses focus
	around []string // the words around the control and its fields
}

func bindingOf(r dom.Reading) binding {
	var b binding
	// Each line has its own first word and quotes its texts, so two readings never give the same lines.
	line := func(kind string, texts ...string) { b.exact = append(b.exact, fmt.Sprintf("%s %q", kind, texts)) }
	values := func(secret bool, texts ...string) {
		if secret {
			line("secret", texts...)
			return
		}
		line("values", strconv.Itoa(len(texts)))
		b.values = append(b.values, texts...)
	}
	line("page", r.Page, r.URL, r.Document, strconv.Itoa(r.Element), strconv.FormatBool(r.Supplied))
	line("control", r.Control.Role, r.Control.Name, r.Control.Href)
	b.around = append(b.around, r.Control.Context)
	secret, visible := map[string]bool{}, map[string]bool{}
	for _, f := range r.Fields {
		if f.Type == "hidden" && IsToken(f.Name) {
			continue
		}
		secret[f.Name], visible[f.Name] = secret[f.Name] || f.Secret, visible[f.Name] || f.Type != "hidden"
		line("field", f.Name, f.Type)
		values(f.Secret, append([]string{f.Value}, f.Values...)...)
		b.around = append(b.around, f.Label)
	}
	if form := r.Form; form != nil {
		line("form", form.Action, form.Method, form.Submitter, strconv.FormatBool(form.NamesAction))
		for _, e := range form.Entries {
			if visible[e.Name] || !IsToken(e.Name) {
				line("entry", e.Name)
				values(secret[e.Name], e.Value)
			}
		}
	}
	for _, a := range r.Attachments {
		line("file", a.Field, a.Name, strconv.FormatInt(a.Size, 10), a.SHA256)
	}
	for _, f := range r.Facts {
		line("fact", f.Rule, f.Label, f.Selector, strconv.Itoa(f.Matches))
		values(false, f.Value)
	}
	return b
}

// ReadingFingerprint differs when the address, document, control, form, values,
// attachments or facts do. It covers passwords too, so it does not belong in the record.
func ReadingFingerprint(r dom.Reading) string {
	b := bindingOf(r)
	return digestOf(digestOf(b.exact...), digestOf(b.values...), digestOf(b.around...))
}

// SameValues is as ReadingFingerprint, but puts up with what a page does when a
// field loses focus: 100 may become 100.00, and labels and context may change.
func SameValues(before, after dom.Reading) bool {
	a, b := bindingOf(before), bindingOf(after)
	return slices.Equal(a.exact, b.exact) && slices.EqualFunc(a.values, b.values, reformatted)
}
