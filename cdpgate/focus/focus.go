// Package focus finds the field that typed text would go into.
package focus

import (
	"context"
	_ "embed"
	"fmt"

	"sallyport/cdpgate"
	"sallyport/cdpgate/internal/page"
	"sallyport/internal/gate/pagestate"
)

//go:embed focus.js
var source string

// Install adds the script that Field and Describe need.
func Install(g *cdpgate.Gate) {
	g.Hooks.Scripts = append(g.Hooks.Scripts, page.Script{Source: source, Start: "offerFocus"})
}

// Field finds what has the focus in a tab.
func Field(ctx context.Context, t *cdpgate.Tab) (cdpgate.ElementRef, error) {
	return t.Focused(ctx, "field")
}

// Describe reads what Field has found.
func Describe(ctx context.Context, at cdpgate.ElementRef) (pagestate.TypedField, error) {
	var field pagestate.TypedField
	err := at.Ask(ctx, &field, "describeField", at.Element)
	field.ID = fmt.Sprint(at.World, " ", at.Element)
	return field, err
}
