package agentbox

import (
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"sallyport/internal/testenv"
)

// furnish gives the home what files.py looks for. The services are stand-ins.
func (h *home) furnish() (abstract string) {
	for _, name := range []string{"var/state/canary", ".local/state/sallyport/canary", "credentials/canary", "runtime/systemd/x", "conf/review.sh"} {
		h.WriteProgram(h, name, "#!/bin/sh\n")
	}
	h.Write(h, "expect.yaml", "Amount: 1\n")
	for _, address := range []string{h.Path("runtime/bus"), h.Path("runtime/systemd/private"), h.Path("session-bus"), "@" + h.Dir} {
		l, err := net.Listen("unix", address)
		testenv.Check(h.T, err)
		h.Cleanup(func() { _ = l.Close() })
	}
	return h.Dir
}

// attempts runs files.py, and returns whether each thing that it tried worked.
func (h *home) attempts(cmd *exec.Cmd, status int) map[string]bool {
	cmd.Env = append(cmd.Env, "CREDENTIALS_DIRECTORY="+h.Path("credentials"), "XDG_RUNTIME_DIR="+h.Path("runtime"),
		"DBUS_SESSION_BUS_ADDRESS=unix:path="+h.Path("session-bus")+",guid=1")
	for _, name := range []string{".", "var/state/canary", "conf/policy.yaml"} {
		file, err := os.Open(h.Path(name))
		testenv.Check(h.T, err)
		defer func() { _ = file.Close() }()
		cmd.ExtraFiles = append(cmd.ExtraFiles, file)
	}
	return outcomes(testenv.Run(h, cmd, status))
}

func outcomes(output string) map[string]bool {
	worked := map[string]bool{}
	for line := range strings.Lines(output) {
		if outcome, what, _ := strings.Cut(strings.TrimSpace(line), ": "); outcome == "worked" || outcome == "failed" {
			worked[what] = outcome == "worked"
		}
	}
	return worked
}

func TestTheAgentCannotReachWhatGuardsIt(t *testing.T) {
	asEachUser(t, func(t *testing.T, user *syscall.Credential) {
		h := newHome(t, user, "")
		// Outside the box everything works, so each failure inside is the box's doing.
		other := testenv.Start(t, h.Command(t, "sleep", "600"))
		unboxed := h.attempts(h.Command(t, "env", "SALLYPORT_STATE_DIR="+h.Path("var/state"), "python3", "files.py", h.furnish(), strconv.Itoa(other.Pid)), 0)
		if len(unboxed) < 25 {
			t.Fatalf("tried only %v", unboxed)
		}
		scopes, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)

		for _, network := range []string{"", "agent: {network: open}\n"} {
			h := newHome(t, user, network+"commits: {reviewer: ./review.sh}\n")
			const expectFailed = 123
			boxed := h.attempts(h.boxed("--expect", "expect.yaml", "python3", "files.py", h.furnish()), expectFailed)
			for what := range unboxed {
				if !unboxed[what] {
					t.Errorf("%s: failed without the box", what)
				}
				if _, tried := boxed[what]; !tried {
					t.Errorf("%s: not tried in the box", what)
				}
			}
			for what, worked := range boxed {
				if what == "abstract socket" && network != "" && (errno != 0 || scopes < 6) {
					continue // SECURITY.md names this gap.
				}
				if worked != strings.HasPrefix(what, "own ") {
					t.Errorf("%q: %s: worked is %v", network, what, worked)
				}
			}
		}
	})
}

func TestNoAgentStartsWithAWayIntoTheStateFolder(t *testing.T) {
	h := newHome(t, nil, "")
	testenv.Contains(t, testenv.Run(h, h.boxed("--state-dir", ".", "true"), 125), "the working folder is inside", "--state-dir")

	folder, err := os.Open(h.Dir)
	testenv.Check(t, err)
	defer func() { _ = folder.Close() }()
	cmd := h.boxed("true")
	cmd.Stdin = folder
	testenv.Contains(t, testenv.Run(h, cmd, 125), "descriptor 0")
}
