package processes

import (
	"fmt"
	"io"

	"sallyport/internal/box/agent"
)

// tellWatcher names the agent's box to the watcher. The kernel kills only the command itself along with us.
func (s *Signals) tellWatcher(p *agent.Process) {
	if p.Namespace.Name != "" {
		_, _ = fmt.Fprintln(s.toWatcher, p.Pid(), p.Namespace.Name) // Without a watcher there is nobody to tell.
	}
}

// killOrphans waits for the end of what the supervisor sends, and then kills what lives in the box that it named last.
// A supervisor that ends in order kills the watcher first.
func killOrphans(supervisor io.Reader) {
	var box agent.Namespace
	for {
		var pid int
		var name string
		if _, err := fmt.Fscanln(supervisor, &pid, &name); err != nil {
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
