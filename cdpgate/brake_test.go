package cdpgate

import (
	"slices"
	"testing"
)

func TestTheBrakeComesOffWithItsLastHolder(t *testing.T) {
	var b Pause
	b.Release("nobody")
	b.Hold("pause")
	b.Hold("pause")
	b.Hold("ann")
	released := b.on()
	b.Release("pause")
	if b.on() == nil || !slices.Equal(b.Holders(), []string{"ann"}) {
		t.Fatalf("with one holder left: %v", b.Holders())
	}
	b.Release("ann")
	if <-released; b.on() != nil {
		t.Error("it stayed on")
	}
}
