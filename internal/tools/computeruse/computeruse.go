// Package computeruse turns the actions of vendors' computer-use models into steps for a browser. It does no I/O.
//
// No vendor's model was run. The shapes, and the tests' actions, follow these sources:
//   - Anthropic's computer tools: its guide, and computer-use-demo in anthropics/claude-quickstarts at 0722439.
//   - Anthropic's toolsets: the types of anthropic 2.25.0 for Python.
//   - OpenAI: the types of openai 3.76.1 for Python.
//   - Gemini: Google's Computer Use guide for 3.5 Flash, google-gemini/computer-use-preview, and google-genai 3.12.0.
package computeruse

import (
	"bytes"
	"encoding/json"
	"fmt"
	"image"
	"maps"
	"slices"
	"strings"
	"time"
)

// The limits hold for one call, whether it brings one action or a batch.
const (
	maxBytes    = 256 << 10
	maxActions  = 50  //limit:act-actions
	maxSteps    = 250 //limit:act-steps
	maxGestures = 2000
	maxText     = 16384
	maxRepeat   = 100
	maxPath     = 200
	maxScroll   = 20000
	maxWait     = 30 * time.Second //limit:act-wait
)

// Kind says what a step does.
type Kind int

const (
	Input    Kind = iota // perform Gestures
	Open                 // go to the address in Text
	ClickRef             // click Ref
	SetRef               // give Ref the value in Text
	TickRef              // make Ref "checked" or "unchecked", as Text says
	Wait                 // let Duration pass
	Look                 // give a picture, of Region unless that is empty
	Read                 // give the outline
	Locate               // say where the pointer is
)

// Gesture is one input event. Key is a DOM key name, and Modifiers has the bits of the DevTools protocol.
type Gesture struct {
	Kind                 string
	X, Y, DeltaX, DeltaY float64
	Button               string
	Clicks, Modifiers    int
	Key, Text            string
}

// InputState is what lasts from one action to the next.
type InputState struct {
	At        image.Point
	Pressing  bool // the left button
	Modifiers int
}

// Step is a part of an action that can be tried again without repeating what came before it.
type Step struct {
	Kind      Kind
	Action    int    // its place in the batch, from 1
	Tool      string // the tool whose work it does; empty for SetRef, where the element decides
	Gestures  []Gesture
	Ref, Text string
	Duration  time.Duration
	Region    image.Rectangle
	After     InputState
}

// Acts says whether the step goes somewhere or gives input to the page.
func (s Step) Acts() bool { return !slices.Contains([]Kind{Wait, Look, Read, Locate}, s.Kind) }

// Unsupported is the error for an action that is well formed and has no honest equivalent.
type Unsupported string

func (u Unsupported) Error() string { return string(u) }

var parsers = map[string]func(*plan, *object){
	"computer_20241022":         computer20241022.parse,
	"computer_20250124":         computer20250124.parse,
	"computer_20251124":         computer20251124.parse,
	"computer_toolset_20260801": computerToolset.parse,
	"browser_toolset_20260801":  parseBrowserToolset,
	"openai":                    parseOpenAI,
	"gemini":                    parseGemini,
}

// Names lists the dialects.
func Names() []string { return slices.Sorted(maps.Keys(parsers)) }

// ExpectsPicture says whether the dialect's loop answers every action with a screenshot.
func ExpectsPicture(dialect string) bool { return dialect == "openai" || dialect == "gemini" }

// Parse checks an action, or a list of actions, and returns the steps of all of them or of none.
func Parse(dialect string, action []byte, viewport image.Point, inputState InputState) ([]Step, error) {
	parse, known := parsers[dialect]
	if !known {
		return nil, fmt.Errorf("unknown dialect %s: use one of %s", quote(dialect), strings.Join(Names(), ", "))
	}
	if len(action) > maxBytes {
		return nil, fmt.Errorf("the action has more than %d bytes (limit)", maxBytes)
	}
	batch := []json.RawMessage{action}
	if bytes.HasPrefix(bytes.TrimSpace(action), []byte("[")) {
		if err := json.Unmarshal(action, &batch); err != nil {
			return nil, fmt.Errorf("the batch is not JSON: %w", err)
		}
	}
	p := &plan{viewport: viewport, inputState: inputState}
	for _, raw := range batch {
		p.within("the action", raw, func(o *object) { parse(p, o) })
	}
	if len(p.steps) == 0 {
		p.invalid("there is nothing to do")
	}
	switch {
	case p.err == nil:
		return p.steps, nil
	case len(batch) > 1 || p.action > 1:
		return nil, fmt.Errorf("nothing was done, because of action %d: %w", max(p.action, 1), p.err)
	}
	return nil, p.err
}
