package mask

import (
	"strings"
	"testing"
)

func TestNoPartOfAPasswordIsShown(t *testing.T) {
	var r Passwords
	r.Read("mistyped", []string{"hunter"})
	r.Read("changed", []string{"hunter22", "hunter22-xyz", `say "\xyz`})
	for _, text := range []string{"hunter22-xyz", "as hunter22-xyz.", `{"p":"say \"\\xyz"}`} {
		if got := r.Shown(text); strings.Contains(got, "xyz") || strings.Contains(got, "22") {
			t.Errorf("%s is shown as %s", text, got)
		}
	}
	if got, want := r.Shown("a hunter22 b hunter c"), "a REDACTED b REDACTED c"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
