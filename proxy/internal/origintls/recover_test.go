package origintls

import "testing"

func TestAPanicInTLSFailsOnlyItsConnection(t *testing.T) {
	c := recoveringConn{} // With nothing beneath it, each call panics.
	for _, call := range []func([]byte) (int, error){c.Read, c.Write} {
		if _, err := call(nil); err == nil || Named(err).Name != protocolError {
			t.Errorf("got %v", err)
		}
	}
}
