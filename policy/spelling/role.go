package spelling

import (
	"slices"
	"strings"

	"sallyport/policy/internal/syntax"
)

// roles are those that the CDP gate gives a control: see declaredControl in the page scripts. "form" is a form
// that is sent without a button, and "dialog" a confirm(). A button or link may also declare a role of its own.
var roles = []string{
	"button", "link", "checkbox", "radio", "switch", "tab", "menuitem", "menuitemcheckbox", "menuitemradio",
	"option", "treeitem", "textbox", "searchbox", "combobox", "listbox", "slider", "spinbutton", "form", "dialog",
}

// roleCalled holds other words for a role, which no spelling is close to.
var roleCalled = map[string]string{
	"a": "link", "anchor": "link", "hyperlink": "link", "btn": "button", "submit": "button", "input": "textbox", "textarea": "textbox",
	"select": "combobox", "dropdown": "combobox", "toggle": "switch", "radiobutton": "radio", "menu": "menuitem", "confirm": "dialog",
}

func checkRole(r *syntax.Reader, f syntax.Field) {
	f, literal := f.Literal()
	role := strings.ToLower(r.Text(f))
	if literal || slices.Contains(roles, role) {
		return
	}
	near := role
	if usual, known := roleCalled[role]; known {
		near = usual
	}
	r.Reject(f, "%s is not the role of a control; %s (for a button or link with that very role attribute, write {literal: %[1]s})", syntax.Shown(role), syntax.Suggest(near, roles))
}

// QuotedRole is a control's role as a policy writes it.
func QuotedRole(role string) string {
	if slices.Contains(roles, role) {
		return Quoted(role)
	}
	return asLiteral(role)
}
