package agentbox

import (
	"syscall"
	"testing"

	"sallyport/internal/testenv"
)

// No socket has the type 99, so none is ever made: the kernel says EINVAL unless the filter speaks first.
func TestAConfinedAgentCannotMakeAVsock(t *testing.T) {
	asEachUser(t, func(t *testing.T, user *syscall.Credential) {
		h := newHome(t, user, "agent: {hosts: []}\n")
		out := testenv.Run(h, h.boxed("perl", "-e", `for $family (40, 2) { socket(S, $family, 99, 0); print "family $family: ", $! + 0, "\n" }`), noBrowser)
		testenv.Contains(t, out, "family 40: 13\n", "family 2: 22\n")
	})
}
