package full

import (
	"slices"
	"testing"

	"sallyport/cdpgate"
	"sallyport/cdpgate/internal/lenient"
	"sallyport/cdpgate/internal/methods"
	"sallyport/policy"
)

func TestExactlyTheJudgedMethodsHaveHandlers(t *testing.T) {
	c := Config{Config: cdpgate.Config{Policy: &policy.Policy{}, Judge: lenient.Judge{}}, Scanner: lenient.Judge{}, Exfiltration: lenient.Judge{}}
	handled := assemble(cdpgate.New(nil, c.Config), c).core.Handled()
	for method, class := range methods.All() {
		if (class == methods.Judge) != slices.Contains(handled, method) {
			t.Errorf("%s is of class %s, which does not fit its having a handler or none", method, class)
		}
	}
	for _, method := range handled {
		if methods.Of(method) == methods.Unknown {
			t.Errorf("%s has a handler and no class", method)
		}
	}
}
