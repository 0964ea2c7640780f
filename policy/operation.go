package policy

import (
	"fmt"
	"strings"

	"sallyport/internal/gate/payload"
)

// Operation describes one function of one host: what a standing answer covers, and what a drafted rule admits.
type Operation struct {
	Methods []string `json:"methods"` // the request's own, then its overrides
	Host    string   `json:"host"`
	Path    string   `json:"path"`
	payload.Pattern
}

// Operations lists the different operations of a request.
func (r Request) Operations() (all []Operation) {
	r.Content = r.content()
	s, _ := siteOf(r.URL)
	methods, seen := r.Methods(), map[string]bool{}
	for i, pattern := range r.Content.Patterns(r.Typed) {
		o := Operation{methods, s.String(), r.Content.Operations[i].Path, r.devServerPattern(r.Content.Operations[i], pattern)}
		if key := o.String() + fmt.Sprint(o.Free); !seen[key] {
			seen[key], all = true, append(all, o)
		}
	}
	return all
}

// String names the operation, without the fields that it leaves free.
func (o Operation) String() string {
	text := strings.Join(o.Methods, "/") + " " + o.Host + o.Path
	if picks := o.Picks(); picks != "" {
		text += " (" + picks + ")"
	}
	return text
}

func (r *RequestMatch) String() string {
	return strings.TrimSpace(Operation{r.Methods, r.Host, r.Path, r.Pattern}.String())
}
