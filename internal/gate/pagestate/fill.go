package pagestate

import (
	"fmt"
	"io"
	"net/url"
)

// Fill is a credential that a person has let into a page's fields.
type Fill struct {
	Secret, Origin string // the credential's name, and its host as location.origin spells it
	User, Password string `json:"-"`
	// Receives is true for an address that the credential may go to.
	Receives func(*url.URL) bool
	Fields   []FillField     // as the question named them, in the page's order
	Sent     <-chan struct{} // closed once the sign-in's write has been let out
}

// Format keeps the values out of whatever prints a fill.
func (f Fill) Format(w fmt.State, _ rune) {
	_, _ = io.WriteString(w, "secret "+f.Secret+" for "+f.Origin)
}

// FillField is an input whose whole value is a placeholder.
type FillField struct {
	Name        string `json:"name"`
	Label       string `json:"-"`
	Placeholder string `json:"placeholder"`
	Password    bool   `json:"password"` // else it takes the user name
}
