package yamlfile

import (
	"fmt"
	"strings"
	"testing"
)

func TestMergesAreBounded(t *testing.T) {
	var wide strings.Builder
	for i := range 2000 {
		fmt.Fprintf(&wide, "k%d: 1, ", i)
	}
	for text, want := range map[string]string{
		"a: &a {" + wide.String() + "}\nb: {<<: [" + strings.Repeat("*a, ", 501) + "]}": "more than",
		"a: &a\n  b: {<<: *a}": "refers to itself",
	} {
		root, _ := Parse([]byte(text), func(error, string) Mistake { return Mistake{} })
		if mistake := Merge(root); mistake == nil || mistake.Line != 2 || !strings.Contains(mistake.Text, want) {
			t.Errorf("got %+v, want %q on line 2", mistake, want)
		}
	}
}
