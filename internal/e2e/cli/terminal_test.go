package cli

import (
	"testing"

	"golang.org/x/sys/unix"

	"sallyport/internal/testenv"
)

func TestAClosedTerminalEndsTheAgentsInput(t *testing.T) {
	keyboard, terminal := testenv.OpenTerminal(t)
	s := newSite(t, "")
	s.withoutRoot(t)
	cmd := s.command(t, "sh", "-c", `trap "" HUP; read word; echo "got $word"; cat; exit 3`)
	cmd.Stdin, cmd.SysProcAttr.Setctty = terminal, true
	run := testenv.Start(t, cmd)
	_, err := keyboard.WriteString("ahead\r")
	testenv.Check(t, err)
	run.Output.After(t, "got ahead")
	testenv.Check(t, keyboard.Close())
	run.Exits(t, 3)
}

// As when an MCP client with its own full-screen display starts `run`.
func TestKeysStayOursWhenStdinIsAPipe(t *testing.T) {
	keyboard, terminal := testenv.OpenTerminal(t)
	cmd := newSite(t, "").command(t, "sh", "-c", `echo ready >/dev/tty; read word; echo "got $word"`)
	stdin, err := cmd.StdinPipe()
	testenv.Check(t, err)
	cmd.ExtraFiles, cmd.SysProcAttr.Setctty, cmd.SysProcAttr.Ctty = append(cmd.ExtraFiles, terminal), true, 3
	run := testenv.Start(t, cmd)
	_, err = keyboard.WriteString("ours\r")
	testenv.Check(t, err)
	_, err = stdin.Write([]byte("piped\n"))
	testenv.Check(t, err)
	run.Exits(t, 123, "got piped", "no_browser")
	if waiting, err := unix.IoctlGetUint32(int(terminal.Fd()), unix.TIOCINQ); err != nil || int(waiting) != len("ours\n") {
		t.Errorf("%d bytes wait at the terminal, %v", waiting, err)
	}
}
