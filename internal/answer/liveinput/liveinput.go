// Package liveinput holds the live picture of a tab, and what a person who has taken over does on it.
package liveinput

// Frame is one live picture of the tab in front. Its texts come from the page.
type Frame struct {
	JPEG   []byte `json:"jpeg"`
	Width  int    `json:"width"` // of the viewport, in CSS pixels
	Height int    `json:"height"`
	URL    string `json:"url"`
	Title  string `json:"title"`
	Dialog string `json:"dialog,omitempty"` // the text of an open alert or confirm

	ClockRuns bool `json:"clock_runs,omitempty"` // the agent's timeouts go on during a pause or a take-over
	Private   bool `json:"-"`                    // it was taken during a take-over
}

// Input is one thing that a person does on the live picture.
type Input struct {
	// Type is down, up, move, wheel, key, text, back, reload, accept or dismiss.
	Type      string  `json:"type"`
	X         float64 `json:"x,omitempty"` // CSS pixels
	Y         float64 `json:"y,omitempty"`
	DeltaX    float64 `json:"delta_x,omitempty"`
	DeltaY    float64 `json:"delta_y,omitempty"`
	Clicks    int     `json:"clicks,omitempty"`
	Key       string  `json:"key,omitempty"`       // as the DOM names it
	Modifiers int     `json:"modifiers,omitempty"` // CDP's bits
	Text      string  `json:"text,omitempty"`
}
