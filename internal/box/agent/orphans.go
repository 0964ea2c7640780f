package agent

import (
	"fmt"
	"io"
	"os"
	"strconv"
)

// killRounds bounds the chase of processes that fork as they are killed.
const killRounds = 20

// entrust names the agent's box to the witness. The kernel kills only the command itself along with us.
func (s *Signals) entrust(p *Process) {
	if p.box != "" {
		_, _ = fmt.Fprintln(s.lifeline, p.cmd.Process.Pid, p.box) // Without a witness there is nobody to tell.
	}
}

// killOrphans waits for the end of lifeline, and then kills what lives in the box that was last named on it.
// A supervisor that ends in order kills the witness first.
func killOrphans(lifeline io.Reader) {
	var box string
	var held *os.File // so that the namespace's number goes to no other
	for {
		var pid, named string
		if _, err := fmt.Fscanln(lifeline, &pid, &named); err != nil {
			break
		}
		_ = held.Close()
		if held, box = holdMounts(pid); box != named { // The command has exited already.
			box = ""
		}
	}
	killAll(box)
	_ = held.Close()
}

func killAll(box string) {
	for range killRounds {
		orphans := inhabitants(box)
		if len(orphans) == 0 {
			return
		}
		for _, orphan := range orphans {
			_ = orphan.Kill() // It may have exited already.
		}
	}
}

// holdMounts opens a process's mount namespace, and gives its name. They are nil and "" if it has gone.
func holdMounts(pid string) (namespace *os.File, name string) {
	namespace, err := os.Open("/proc/" + pid + "/ns/mnt")
	if err == nil {
		name, _ = os.Readlink("/proc/self/fd/" + strconv.Itoa(int(namespace.Fd())))
	}
	return namespace, name
}
