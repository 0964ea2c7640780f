package cdpgate

import (
	"testing"

	"sallyport/cdpgate/internal/methods"
)

func TestExactlyTheJudgedMethodsHaveHandlers(t *testing.T) {
	for method, class := range methods.All() {
		if (class == methods.Judge) != (handlers[method] != nil) {
			t.Errorf("%s is of class %s, which does not fit its having a handler or none", method, class)
		}
	}
	for method := range handlers {
		if methods.Of(method) == methods.Unknown {
			t.Errorf("%s has a handler and no class", method)
		}
	}
}
