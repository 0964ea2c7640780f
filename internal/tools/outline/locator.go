package outline

import (
	"fmt"
	"strings"
)

// Locator describes a control in words that outlast a reading.
type Locator struct {
	Role string `json:"role"`
	Name string `json:"name"`
	// Near is set only for twins, which share a role and a name: the text of the row, or the text before.
	Near string `json:"near,omitempty"`
	// Nth counts from 1 among the twins that share Near too. It is 0 if there are none.
	Nth int `json:"nth,omitempty"`
}

var singleQuoted = strings.NewReplacer(`\`, `\\`, `'`, `\'`)

// String returns a form such as getByRole('textbox', {name: 'Amount'}). As in Playwright, nth counts from 0 there.
func (l Locator) String() string {
	quote := func(s string) string { return "'" + singleQuoted.Replace(Sanitize(s)) + "'" }
	text := "getByRole(" + quote(l.Role)
	if l.Name != "" {
		text += ", {name: " + quote(l.Name) + "}"
	}
	text += ")"
	if l.Near != "" {
		text += ".near(" + quote(l.Near) + ")"
	}
	if l.Nth > 0 {
		text += fmt.Sprintf(".nth(%d)", l.Nth-1)
	}
	return text
}

// Find returns the controls with exactly this role and name, and with this Near and Nth where those are set.
// So a locator of a control that has since gained a twin finds both, and one of a twin that is now alone finds none.
func (o *Outline) Find(l Locator) []Element {
	var found []Element
	for _, e := range o.elements {
		has := e.Locator
		if has.Role == l.Role && has.Name == l.Name && (l.Near == "" || has.Near == l.Near) && (l.Nth == 0 || has.Nth == l.Nth) {
			found = append(found, e)
		}
	}
	return found
}

// disambiguate keeps Near, and sets Nth, only where less would not do.
func disambiguate(elements []Element) {
	twins := map[Locator]int{}
	for _, e := range elements {
		twins[Locator{Role: e.Locator.Role, Name: e.Locator.Name}]++
		if e.Locator.Near != "" {
			twins[e.Locator]++
		}
	}
	seen := map[Locator]int{}
	for i := range elements {
		l := &elements[i].Locator
		switch {
		case twins[Locator{Role: l.Role, Name: l.Name}] == 1:
			l.Near = ""
		case twins[*l] > 1:
			seen[*l]++
			l.Nth = seen[*l]
		}
	}
}
