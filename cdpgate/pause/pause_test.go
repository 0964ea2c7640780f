package pause

import (
	"maps"
	"slices"
	"testing"
)

func TestAPauseEndsWithItsLastHolder(t *testing.T) {
	var b Pause
	b.Release("nobody")
	b.Hold("pause")
	b.Hold("pause")
	b.Hold("ann")
	released := b.on()
	b.Release("pause")
	if b.on() == nil || !slices.Equal(slices.Sorted(maps.Keys(b.holders)), []string{"ann"}) {
		t.Fatalf("with one holder left: %v", slices.Sorted(maps.Keys(b.holders)))
	}
	b.Release("ann")
	if <-released; b.on() != nil {
		t.Error("it stayed on")
	}
}
