package pagestate

import "sallyport/internal/guard/placeholders"

// Fill is a credential that a person has let into a page's fields.
type Fill struct {
	Credential placeholders.Credential
	Fields     []FillField     // as the question named them, in the page's order
	Sent       <-chan struct{} // closed once the sign-in's write has been let out
}

// FillField is an input whose whole value is a placeholder.
type FillField struct {
	Name        string `json:"name"`
	Label       string `json:"-"`
	Placeholder string `json:"placeholder"`
	Password    bool   `json:"password"` // else it takes the user name
}
