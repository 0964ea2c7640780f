package liveinput

import (
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"unicode/utf8"

	"sallyport/internal/gate/pagestate"
	"sallyport/policy"
)

// Limits on a person's input.
const (
	MaxInputs     = 256  // in one call //limit:input-events
	maxInputText  = 4096 // bytes //limit:input-text
	maxKeyName    = 32
	maxCoordinate = 100_000
)

// ErrBadInput marks an Input that cannot be carried out as it stands.
var ErrBadInput = errors.New("the input is not valid")

var inputTypes = []string{"down", "up", "move", "wheel", "key", "text", "back", "reload", "accept", "dismiss"}

// Check never quotes the input, which may be part of a password.
func (in Input) Check() error {
	within := func(numbers ...float64) bool {
		return !slices.ContainsFunc(numbers, func(n float64) bool { return !(math.Abs(n) <= maxCoordinate) })
	}
	var problem string
	switch {
	case !slices.Contains(inputTypes, in.Type):
		problem = fmt.Sprintf("its type must be one of %v", inputTypes)
	case !within(in.X, in.Y, in.DeltaX, in.DeltaY):
		problem = "a position or a distance must be within 100,000 pixels"
	case in.Clicks < 0 || in.Clicks > 3 || in.Modifiers < 0 || in.Modifiers > 15:
		problem = "clicks must be from 0 to 3, and modifiers from 0 to 15"
	case len(in.Text) > maxInputText || !utf8.ValidString(in.Text) || in.Type == "text" && in.Text == "":
		problem = "text must be from 1 to 4,096 bytes of UTF-8"
	case len(in.Key) > maxKeyName || !utf8.ValidString(in.Key) || in.Type == "key" && in.Key == "":
		problem = "key must be a character, or a name such as Enter"
	default:
		return nil
	}
	return fmt.Errorf("%w: %s", ErrBadInput, problem)
}

// TakeoverJudge follows a person who has taken over. Whatever it refuses is not done.
type TakeoverJudge interface {
	// PersonActs is told, beforehand, of all that they do but typing.
	PersonActs(PersonAction) policy.Decision
	// PersonTypes is told of text before the page is.
	PersonTypes(context.Context, pagestate.Typing)
	// FieldHolds gives the value of a field that they have typed into.
	FieldHolds(field pagestate.TypedField, value string)
}

var keyName = regexp.MustCompile(`^\s*(\pN|\S\s*$)`)

// CouldBeKey is true for a control's name that an on-screen keypad might have. Such names would spell out a PIN.
func CouldBeKey(name string) bool { return keyName.MatchString(name) }

// PersonAction is a click, a key that puts in no text, or the like.
type PersonAction struct {
	Method string
	Page   string
	Detail map[string]any
}

// Typed is a text that a person has put into a page.
type Typed struct {
	Text   string
	Secret bool
}
