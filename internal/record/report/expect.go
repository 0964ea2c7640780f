package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"sallyport/internal/gate/dom"
	"sallyport/internal/text/plaintext"
)

const maxNamed = 12 // fields that one problem names

// Expectation is one label of an --expect file, with its value or its list of values.
type Expectation struct {
	Label  string
	Values []string
}

// candidate is a field of some form, with its label and name as they are compared.
type candidate struct {
	dom.Field
	form        *dom.FormState
	label, name string
}

// Compare checks expectations against unmasked forms. The checks that it returns are masked.
func Compare(expect []Expectation, forms []dom.FormState) []Check {
	if len(expect) == 0 {
		return nil
	}
	var fields []candidate
	for i := range forms {
		for _, f := range forms[i].Fields {
			fields = append(fields, candidate{f, &forms[i], labelKey(f.Label), labelKey(f.Name)})
		}
	}
	checks := make([]Check, len(expect))
	for i, e := range expect {
		checks[i] = e.check(fields)
	}
	return checks
}

func (e Expectation) check(fields []candidate) Check {
	want := strings.Join(e.Values, ", ")
	c := Check{Label: maskText(e.Label), Want: maskValue(dom.Field{Label: e.Label}, want)}
	found := e.find(fields)
	if len(found) > 0 {
		c.Want = maskValue(found[0].Field, c.Want)
	}
	switch {
	case len(fields) == 0:
		c.Problem = "no form was read: the agent used none"
	case len(found) == 0:
		c.Problem = "no field has this label or name; there are " + named(preferTouched(fields), func(f candidate) string { return cmp.Or(f.Label, f.Name) })
	case len(found) > 1:
		c.Problem = fmt.Sprintf("%d fields have this label or name; use a name that only one has: %s",
			len(found), named(found, func(f candidate) string { return f.Name }))
	case found[0].Secret:
		c.Problem = "a password or the like is never read; remove this line"
	default:
		c.Got, c.OK = maskValue(found[0].Field, found[0].Value), holds(found[0].Field, e.Values)
		if !c.OK && c.Got == c.Want {
			c.Problem = "the value differs in a part that is not shown"
		} else if !c.OK {
			c.Problem = fmt.Sprintf(`expected "%s", found "%s"`, plaintext.Line(c.Want, maxShown), plaintext.Line(c.Got, maxShown))
		}
	}
	return c
}

// find takes labels before names, and the forms that were filled in before the others.
func (e Expectation) find(fields []candidate) []candidate {
	key := labelKey(e.Label)
	found := preferTouched(keep(fields, func(f candidate) bool { return f.label == key || f.name == key }))
	found = prefer(found, func(f candidate) bool { return f.label == key })
	found = prefer(found, func(f candidate) bool { return f.Name == e.Label })
	// One form, seen at several addresses with the same value, is not several fields.
	return slices.CompactFunc(found, func(x, y candidate) bool {
		return x.form != y.form && x.form.Key == y.form.Key && x.Name == y.Name && x.Value == y.Value && slices.Equal(x.Values, y.Values)
	})
}

func keep(fields []candidate, match func(candidate) bool) (kept []candidate) {
	for _, f := range fields {
		if match(f) {
			kept = append(kept, f)
		}
	}
	return kept
}

func prefer(fields []candidate, match func(candidate) bool) []candidate {
	if kept := keep(fields, match); len(kept) > 0 {
		return kept
	}
	return fields
}

func preferTouched(fields []candidate) []candidate {
	return prefer(fields, func(f candidate) bool { return f.form.Touched })
}

func named(fields []candidate, name func(candidate) string) string {
	var names []string
	for _, f := range fields[:min(len(fields), maxNamed)] {
		names = append(names, `"`+plaintext.Line(maskText(name(f)), maxLabel)+`"`)
	}
	if len(fields) > maxNamed {
		names = append(names, fmt.Sprintf("and %d more", len(fields)-maxNamed))
	}
	return strings.Join(names, ", ")
}

var checkboxValues = map[string]bool{"true": true, "yes": true, "checked": true, "false": false, "no": false, "unchecked": false}

// holds reports whether a field shows the values, or would send them.
func holds(f dom.Field, want []string) bool {
	joined := valueKey(strings.Join(want, ", "))
	if joined == valueKey(f.Value) || slices.Equal(valueKeys(want), valueKeys(f.Values)) {
		return true
	}
	if len(want) > 1 {
		return slices.Equal(valueKeys(want), valueKeys(strings.Split(f.Value, ", ")))
	}
	ticked, isTick := checkboxValues[strings.ToLower(joined)]
	return isTick && f.Type == "checkbox" && ticked == (f.Value == "checked")
}

// lookAlikes are what nobody can tell apart in a value, such as the spaces in a formatted amount.
var lookAlikes = strings.NewReplacer("\r\n", "\n", "\u00a0", " ", "\u202f", " ")

func valueKey(value string) string {
	return norm.NFC.String(strings.TrimSpace(lookAlikes.Replace(value)))
}

func valueKeys(values []string) []string {
	keys := make([]string, len(values))
	for i, value := range values {
		keys[i] = valueKey(value)
	}
	slices.Sort(keys)
	return keys
}

// labelKey drops what people do not count as part of a label: case, spacing, and the marks at its end.
func labelKey(label string) string {
	return strings.TrimRight(strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) {
			return -1
		}
		return r
	}, cases.Fold().String(norm.NFKC.String(label))), ":*")
}
