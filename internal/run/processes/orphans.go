package processes

import (
	"fmt"
	"io"

	"sallyport/internal/box/agent"
)

// entrust names the agent's box to the witness. The kernel kills only the command itself along with us.
func (s *Signals) entrust(p *agent.Process) {
	if p.Namespace.Name != "" {
		_, _ = fmt.Fprintln(s.lifeline, p.Pid(), p.Namespace.Name) // Without a witness there is nobody to tell.
	}
}

// killOrphans waits for the end of lifeline, and then kills what lives in the box that was last named on it.
// A supervisor that ends in order kills the witness first.
func killOrphans(lifeline io.Reader) {
	var box agent.Namespace
	for {
		var pid int
		var name string
		if _, err := fmt.Fscanln(lifeline, &pid, &name); err != nil {
			break
		}
		box.Close()
		if box = agent.HoldNamespace(pid); box.Name != name { // The command has exited already.
			box.Close()
			box = agent.Namespace{}
		}
	}
	box.KillAll()
	box.Close()
}
