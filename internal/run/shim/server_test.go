package shim

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

type versionOnly struct{}

func (versionOnly) Version(context.Context) (string, error) { return "Chromium 1", nil }
func (versionOnly) Launch(context.Context, Launch) error    { return nil }
func (versionOnly) Failed(error)                            {}

func listen(t *testing.T) string {
	socket := filepath.Join(t.TempDir(), "socket")
	server, err := Listen(socket, versionOnly{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	return socket
}

func askFor(socket string, req request) (reply, error) {
	conn, err := dial(socket)
	if err != nil {
		return reply{}, err
	}
	defer func() { _ = conn.Close() }()
	if err := send(conn, req, nil); err != nil {
		return reply{}, err
	}
	return receiveReply(json.NewDecoder(conn))
}

func TestAnotherUsersShimIsRefused(t *testing.T) {
	socket := listen(t)
	question := request{Protocol: protocolVersion, WantsVersion: true}
	if answer, err := askFor(socket, question); answer.Version != "Chromium 1" {
		t.Fatalf("our own user got %+v, %v", answer, err)
	}
	// This thread becomes another user who can still open the socket's folder.
	runtime.LockOSThread() // Never unlocked, so the thread ends with the test.
	setEffective := func(uid uintptr) unix.Errno {
		_, _, errno := unix.RawSyscall(unix.SYS_SETRESUID, ^uintptr(0), uid, ^uintptr(0))
		return errno
	}
	if os.Geteuid() != 0 || setEffective(54321) != 0 {
		t.Skip("only root can act as another user")
	}
	defer setEffective(0) //nolint:errcheck // A failure shows in the clean-up.
	_ = unix.Setfsuid(0)
	conn, err := dial(socket)
	if err != nil {
		t.Fatal("the test did not reach the socket:", err)
	}
	_ = conn.Close()
	if answer, err := askFor(socket, question); err == nil {
		t.Errorf("another user got %+v", answer)
	}
}

func TestRequestsThatDoNotAddUpAreRefused(t *testing.T) {
	socket := listen(t)
	for _, req := range []request{{Protocol: protocolVersion + 1, WantsVersion: true}, {Protocol: protocolVersion, HasPipe: true}} {
		if _, err := askFor(socket, req); err == nil || !strings.Contains(err.Error(), "start the run again") {
			t.Errorf("%+v: %v", req, err)
		}
	}
}

func TestScriptKeepsEveryWordWhole(t *testing.T) {
	dir := t.TempDir()
	program := filepath.Join(dir, "it's \"$HOME\" `id`")
	if err := os.WriteFile(program, []byte("#!/bin/sh\nprintf '%s|' \"$@\"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	got, err := exec.Command("/bin/sh", "-c", Script(program, "a'b\n$(c)"), "chrome", "--x=1 2", "*").Output()
	if want := subcommand + "|a'b\n$(c)|--x=1 2|*|"; string(got) != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}
