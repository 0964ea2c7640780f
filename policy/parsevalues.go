package policy

import (
	"sallyport/internal/text/plaintext"
	"sallyport/policy/internal/syntax"
)

// written reads a text that a rule compares, perhaps as {literal: TEXT}, and has its spelling checked.
func (r *reader) written(f syntax.Field, read func(syntax.Field) string, kind TextKind) (text string, literal bool) {
	inner, literal := f.Literal()
	text = read(inner)
	r.checkSpelling(f, kind)
	return text, literal
}

func (r *reader) checkSpelling(f syntax.Field, kind TextKind) {
	if r.Err() == nil && f.Present() {
		r.policy.extras.CheckSpelling(r.Reader, f, kind)
	}
}

// visibleTexts reads texts that are looked for in a page, and tells which are written as literals.
func (r *reader) visibleTexts(f syntax.Field) (texts []string, literal []bool) {
	r.checkSpelling(f, PageTexts)
	for item := range r.OneOrMore(f) {
		text, exact := r.written(item, r.Text, PageText)
		if plaintext.Fold(text) == "" {
			r.Reject(item, "the value holds only invisible characters; write the text as the page shows it")
		}
		texts, literal = append(texts, text), append(literal, exact)
	}
	return texts, literal
}

func (r *reader) name(f syntax.Field) string {
	name := r.Text(f)
	// Names turn up in URLs, folder names and metric labels.
	if !plaintext.IsName(name, 64) {
		r.Reject(f, `%s is not a usable name; use up to 64 letters, digits, "_", "-" and ".", starting with a letter or digit`, shown(name))
	}
	return name
}

// hostText reads a host, whether or not it is declared.
func (r *reader) hostText(f syntax.Field) string {
	if f.Present() && f.Node().Tag == "!!bool" {
		r.Reject(f, "expected a host name; write one such as docs.example.com")
	}
	return r.Text(f)
}

// declaredSite reads a host that must be declared with at least the given right.
func (r *reader) declaredSite(f syntax.Field, needs right) site {
	hosts := &r.policy.hosts
	s, _, err := parseEntry(r.hostText(f))
	if err == nil {
		err = hosts.admits(site{name: s.name})
	}
	switch granted := hosts.right(s); {
	case err != nil:
		r.Reject(f, "%v", err)
	case granted == noRight && hosts.right(s.otherScheme()) != noRight:
		r.Reject(f, "%s is not declared, but %s is; write that", s, s.otherScheme())
	case granted == noRight:
		r.Reject(f, "%s is not declared, so this could never apply; add it to hosts.read or hosts.write", s)
	case granted < needs:
		r.Reject(f, "%s is only in hosts.%s, so this could never apply; move it to hosts.%s", s, granted, needs)
	}
	return s
}

// pattern reads a path. holdsBack says that it is that of a deny or ask rule.
func (r *reader) pattern(f syntax.Field, holdsBack bool) (string, pattern) {
	if _, literal := f.Literal(); literal {
		r.Reject(f, "a path takes no literal; percent-encode the character that is to stand for itself, as in /a/%%5Bid%%5D")
	}
	text := r.Text(f)
	p, err := parsePattern(text)
	if err != nil {
		r.Reject(f, "%s %v", shown(text), err)
	}
	if r.checkSpelling(f, AnyPath); holdsBack {
		r.checkSpelling(f, HeldPath)
	}
	return text, p
}
