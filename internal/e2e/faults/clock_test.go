package faults

import (
	"syscall"
	"testing"
	"time"

	"sallyport/internal/testenv"
)

// A process that is stopped finds, when it goes on, that both its clocks have jumped, as in a paused virtual machine.
// Steps of the wall clock alone are injected in the tests of internal/gate/approval, internal/service/token and internal/record/retention.
func TestTimeJumpsPastAQuestionsEnd(t *testing.T) {
	t.Parallel()
	const timeout = 6 * time.Second
	s := openShop(t, shopOptions{timeout: timeout.String()})
	idle, busy := s.visit(t), s.visit(t)
	held := busy.holdBoth(t)
	testenv.Check(t, s.Process.Signal(syscall.SIGSTOP))
	t.Cleanup(func() { _ = s.Process.Signal(syscall.SIGCONT) })
	time.Sleep(timeout) // This is the fault, and no wait for an event.
	testenv.Check(t, s.Process.Signal(syscall.SIGCONT))
	for _, w := range held {
		w.approveLate(t, append(gone, "unanswered")...)
		w.closes(t, "unanswered")
		testenv.Contains(t, w.outcome(t), "unanswered")
	}
	idle.send(t, byRule, "").succeeds(t)
	busy.works(t, byRequest)
}
