package pagestate

// TypedField is where typed text would go.
type TypedField struct {
	ID     string // differs for each field of each document
	URL    string `json:"url"`
	Label  string `json:"label"`
	Secret bool   `json:"secret"`
	Origin string `json:"origin"` // "null" if its document has none
	Top    string `json:"top"`    // the tab's address, if no document of another origin is around the field
}

// Reader is the address of the site whose code can read the field. A blank document belongs to the site that made it.
func (f TypedField) Reader() string {
	if f.Origin == "null" || f.Origin == "" {
		return f.URL
	}
	return f.Origin
}

// Typing is text on its way into a field.
type Typing struct {
	Tab      Tab
	Field    TypedField
	Document string // of the field's frame
	Supplied bool   // the agent made that document
	Code     bool   // the field takes a one-time code, or one character of it
	Text     string // "" for Backspace
}
