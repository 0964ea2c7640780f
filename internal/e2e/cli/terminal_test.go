package cli

import (
	"testing"

	"golang.org/x/sys/unix"
)

func TestAClosedTerminalEndsTheAgentsInput(t *testing.T) {
	keyboard, terminal := openTerminal(t)
	s := newSite(t, "")
	s.withoutRoot(t)
	cmd := s.command(t, "sh", "-c", `trap "" HUP; read word; echo "got $word"; cat; exit 3`)
	cmd.Stdin, cmd.SysProcAttr.Setctty = terminal, true
	run := start(t, cmd)
	_, err := keyboard.WriteString("ahead\r")
	check(t, err)
	run.await(t, "got ahead")
	check(t, keyboard.Close())
	run.exits(t, 3)
}

// As when an MCP client with its own full-screen display starts `run`.
func TestKeysStayOursWhenStdinIsAPipe(t *testing.T) {
	keyboard, terminal := openTerminal(t)
	cmd := newSite(t, "").command(t, "sh", "-c", `echo ready >/dev/tty; read word; echo "got $word"`)
	stdin, err := cmd.StdinPipe()
	check(t, err)
	cmd.ExtraFiles, cmd.SysProcAttr.Setctty, cmd.SysProcAttr.Ctty = append(cmd.ExtraFiles, terminal), true, 3
	run := start(t, cmd)
	_, err = keyboard.WriteString("ours\r")
	check(t, err)
	_, err = stdin.Write([]byte("piped\n"))
	check(t, err)
	run.exits(t, 0)
	contains(t, run.output(), "got piped")
	if waiting, err := unix.IoctlGetUint32(int(terminal.Fd()), unix.TIOCINQ); err != nil || int(waiting) != len("ours\n") {
		t.Errorf("%d bytes wait at the terminal, %v", waiting, err)
	}
}
