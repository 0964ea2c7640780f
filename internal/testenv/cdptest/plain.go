package cdptest

import (
	"os"
	"os/exec"
	"syscall"
	"testing"
)

// StartPlain runs a headless browser with a fresh profile and no guard until
// the test ends. Pass Origin.ChromiumFlags to let it reach a test origin.
func StartPlain(t testing.TB, binary string, flags ...string) *Client {
	t.Helper()
	from, to := Launch(t, binary, flags...)
	client := Pipe(t, from, to)
	client.Must(t, "Browser.getVersion", nil)
	return client
}

// Launch is StartPlain without a client: it returns the two ends of the browser's pipe.
func Launch(t testing.TB, binary string, flags ...string) (from, to *os.File) {
	t.Helper()
	// Not t.TempDir: a long name overflows the path of Chromium's singleton socket.
	home, err := os.MkdirTemp("", "plain-")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(home) })
	args := []string{
		"--headless", "--remote-debugging-pipe", "--no-first-run", "--user-data-dir=" + home + "/profile",
		// The address bar's own pages cost a renderer for each window.
		"--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,WebUIReloadButton",
	}
	browserReads, weWrite := pipe(t)
	weRead, browserWrites := pipe(t)
	cmd := exec.Command(binary, append(append(args, flags...), "about:blank")...)
	cmd.Env = []string{"HOME=" + home, "TMPDIR=" + home, "PATH=" + os.Getenv("PATH")}
	cmd.ExtraFiles = []*os.File{browserReads, browserWrites}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if os.Geteuid() == 0 { // Chromium keeps its sandbox only if it does not see itself as root.
		disguise := []syscall.SysProcIDMap{{ContainerID: 1000, HostID: 0, Size: 1}}
		cmd.SysProcAttr.Cloneflags = syscall.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings, cmd.SysProcAttr.GidMappings = disguise, disguise
	}
	err = cmd.Start()
	_, _ = browserReads.Close(), browserWrites.Close()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_ = cmd.Wait()
	})
	return weRead, weWrite
}

func pipe(t testing.TB) (r, w *os.File) {
	t.Helper()
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	return r, w
}
