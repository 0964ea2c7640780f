package liveinput

import (
	"errors"
	"math"
	"strings"
	"testing"
)

func TestInputIsBounded(t *testing.T) {
	for _, in := range []Input{{Type: "down", X: 10, Y: 20, Clicks: 2}, {Type: "wheel", DeltaY: -300}, {Type: "key", Key: "é", Modifiers: 8}, {Type: "text", Text: "a"}} {
		if err := in.Check(); err != nil {
			t.Errorf("%+v: %v", in, err)
		}
	}
	for _, in := range []Input{
		{}, {Type: "hunter2"}, {Type: "down", X: math.NaN()}, {Type: "wheel", DeltaY: 1e9}, {Type: "down", Clicks: 4}, {Type: "key", Key: "a", Modifiers: -1},
		{Type: "key"}, {Type: "key", Key: strings.Repeat("hunter2", 9)}, {Type: "text"}, {Type: "text", Text: "hunter2\xff"}, {Type: "text", Text: strings.Repeat("hunter2", 999)},
	} {
		if err := in.Check(); !errors.Is(err, ErrBadInput) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.40v: %v", in, err)
		}
	}
}
