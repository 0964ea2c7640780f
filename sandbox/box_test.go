package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

func statusField(status, name string) string {
	_, rest, _ := strings.Cut(status, "\n"+name+":")
	value, _, _ := strings.Cut(rest, "\n")
	return strings.Join(strings.Fields(value), " ")
}

func TestBoxHasNoPrivileges(t *testing.T) {
	status := output(t, shell("cat /proc/self/status"))
	const none = "0000000000000000"
	for name, want := range map[string]string{
		"Uid": "1000 1000 1000 1000", "Gid": "1000 1000 1000 1000", "NoNewPrivs": "1", "NSsid": "1",
		"CapInh": none, "CapPrm": none, "CapEff": none, "CapBnd": none, "CapAmb": none,
	} {
		if got := statusField(status, name); got != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
	if got := output(t, shell("ls /proc/1/fd >/dev/null 2>&1 || echo closed")); got != "closed" {
		t.Error("the program can see init's descriptors")
	}
}

func TestBoxIsNotRootOnTheHost(t *testing.T) {
	box := mustStart(t, shell("sleep 600"))
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", box.init.Process.Pid))
	must(t, err)
	uid := os.Geteuid()
	if uid == 0 {
		uid = NobodyID
		if groups := statusField(string(status), "Groups"); groups != "" {
			t.Errorf("the box kept root's groups %s", groups)
		}
	}
	if got, want := statusField(string(status), "Uid"), fmt.Sprint(uid, uid, uid, uid); got != want {
		t.Errorf("host uids are %s, want %s", got, want)
	}
	if session, err := unix.Getsid(box.init.Process.Pid); err != nil || session != box.init.Process.Pid {
		t.Errorf("the box is in session %d (%v), where a terminal's Ctrl+C may reach it", session, err)
	}
}

func TestBoxHasItsOwnNamespaces(t *testing.T) {
	for _, kind := range []string{"user", "net", "mnt", "pid", "ipc", "uts"} {
		ours, err := os.Readlink("/proc/self/ns/" + kind)
		must(t, err)
		if theirs := output(t, shell("readlink /proc/self/ns/"+kind)); theirs == ours {
			t.Errorf("the box shares %s", ours)
		}
	}
}

func TestBoxSeesOnlyItsMounts(t *testing.T) {
	t.Setenv("SECRET", "inherited")
	leaked, err := unix.Open("/", unix.O_RDONLY, 0) // as a careless parent would leave it
	must(t, err)
	defer func() { _ = unix.Close(leaked) }()
	high, err := unix.FcntlInt(uintptr(leaked), unix.F_DUPFD, 100)
	must(t, err)
	defer func() { _ = unix.Close(high) }()
	for script, want := range map[string]string{
		"ls / /.. | grep -v -e lib64 -e : | sort -u":   "bin dev lib proc tmp usr",
		"ls -A /tmp; ls -A /dev/shm":                   "",
		"ls /dev":                                      "fd full null random shm urandom zero",
		"ls /proc/self/fd":                             "0 1 2 3", // 3 is ls's own
		"echo ${SECRET-unset}":                         "unset",
		"cat /proc/sys/kernel/hostname":                Hostname,
		"touch /tmp/a /dev/shm/a; echo ok":             "ok",
		"touch /a /dev/a /usr/a 2>&1 | grep -c Read-o": "3",
	} {
		if got := strings.Join(strings.Fields(output(t, shell(script))), " "); got != want {
			t.Errorf("%s: got %q, want %q", script, got, want)
		}
	}
}

func TestBoxReachesOnlyItsListener(t *testing.T) {
	host, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer func() { _ = host.Close() }()
	spec := shell(fmt.Sprintf(`
		if echo >/dev/tcp/127.0.0.1/%d; then host=reached; else host=refused; fi
		echo $host >/dev/tcp/127.0.0.1/80; sleep 600`, host.Addr().(*net.TCPAddr).Port))
	spec.ListenPort = 80
	box := mustStart(t, spec)
	conn, err := box.Listener().Accept()
	must(t, err)
	defer func() { _ = conn.Close() }()
	if got, err := io.ReadAll(conn); err != nil || string(got) != "refused\n" {
		t.Errorf("the host's listener was %q (%v)", got, err)
	}
	box.Kill()
	if _, err := box.Listener().Accept(); !errors.Is(err, net.ErrClosed) {
		t.Errorf("after the box, Accept gave %v", err)
	}
}

func TestOnlyLoopbackPasses(t *testing.T) {
	link := func(name string, flags net.Flags) netlink.Link {
		return &netlink.Device{LinkAttrs: netlink.LinkAttrs{Name: name, Flags: flags}}
	}
	loopback := link("lo", net.FlagUp|net.FlagLoopback)
	must(t, requireOnlyLoopback([]netlink.Link{loopback, link("sit0", 0)}))
	for _, extra := range []netlink.Link{link("eth0", 0), link("veth1", net.FlagUp), link("sit0", net.FlagUp)} {
		if requireOnlyLoopback([]netlink.Link{loopback, extra}) == nil {
			t.Errorf("%s passed", extra.Attrs().Name)
		}
	}
}

// privateFolder holds the file "old", and lies in a folder that only its owner can enter.
func privateFolder(t *testing.T, uid int, mode os.FileMode) string {
	parent := filepath.Join(t.TempDir(), "private")
	folder := filepath.Join(parent, "folder")
	must(t, os.MkdirAll(folder, 0o700))
	must(t, os.Chmod(folder, mode))
	must(t, os.WriteFile(filepath.Join(folder, "old"), []byte("old\n"), mode&0o666))
	for _, path := range []string{parent, folder, filepath.Join(folder, "old")} {
		must(t, os.Chown(path, uid, -1))
	}
	return folder
}

func checkWritesAs(t *testing.T, uid int) {
	folder := privateFolder(t, uid, 0o700)
	for range 2 { // the second run uses what the first left
		output(t, shell("umask 077; cd /kept; echo more >>old; mkdir -p sub; cat old >sub/new",
			Mount{Source: folder, Target: "/kept", Writable: true}))
	}
	if got, err := os.ReadFile(filepath.Join(folder, "sub/new")); err != nil || string(got) != "old\nmore\nmore\n" {
		t.Errorf("got %q, %v", got, err)
	}
	for _, name := range []string{".", "old", "sub", "sub/new"} {
		info, err := os.Stat(filepath.Join(folder, name))
		must(t, err)
		if owner := int(info.Sys().(*syscall.Stat_t).Uid); owner != uid {
			t.Errorf("%s belongs to %d, want %d", name, owner, uid)
		}
	}
}

func TestBoxWritesAsTheOwner(t *testing.T) { checkWritesAs(t, os.Geteuid()) }

func TestRootKeepsAnotherUsersFolderTheirs(t *testing.T) {
	needRoot(t)
	checkWritesAs(t, ordinaryID)
}

func TestBoxCannotChangeReadOnlyMounts(t *testing.T) {
	folder := privateFolder(t, os.Geteuid(), 0o777)
	got := output(t, shell("cat /a/old /b/file; touch /a/new /b/file 2>&1 | wc -l; grep -cE ' /(a|b/file) [^ ]+ ro,' /proc/mounts",
		Mount{Source: folder, Target: "/a"}, Mount{Source: filepath.Join(folder, "old"), Target: "/b/file"}))
	if got != "old\nold\n2\n2" {
		t.Errorf("got %q", got)
	}
}

func TestBoxHoldsItsTexts(t *testing.T) {
	spec := shell("cat /etc/a/b; touch /etc/a/b 2>&1 | grep -c Read-only")
	spec.Texts = map[string]string{"/etc/a/b": "text\n"}
	if got := output(t, spec); got != "text\n1" {
		t.Errorf("got %q", got)
	}
}

func TestBoxPassesFilesAndStatus(t *testing.T) {
	r, w, err := os.Pipe()
	must(t, err)
	spec := shell("echo hello >&3; exec 3>&-; sleep 600")
	spec.Files = []*os.File{w}
	mustStart(t, spec)
	must(t, w.Close())
	if got, err := io.ReadAll(r); err != nil || string(got) != "hello\n" {
		t.Errorf("got %q, %v", got, err)
	}
	for script, want := range map[string]int{"sleep 600 & exit 7": 7, "kill -9 $$": 137} {
		var exit *exec.ExitError
		if err := mustStart(t, shell(script)).Wait(); !errors.As(err, &exit) || exit.ExitCode() != want {
			t.Errorf("%s: got %v, want status %d", script, err, want)
		}
	}
}

func TestBoxExplainsBadSpecs(t *testing.T) {
	for want, spec := range map[string]Spec{
		"not absolute":          {Path: "sh"},
		"not a TCP port":        {Path: "/sh", ListenPort: 70000},
		"clean absolute path":   shell("", Mount{Source: "/usr", Target: "/a/../b"}),
		"mount /missing: no su": shell("", Mount{Source: "/missing", Target: "/a"}),
		"execute /missing":      {Path: "/missing"},
	} {
		if _, err := Start(t.Context(), spec); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestContextBoundsOnlyTheStart(t *testing.T) {
	r, w, err := os.Pipe()
	must(t, err)
	spec := shell("read -u 3")
	spec.Files = []*os.File{r}
	ctx, cancel := context.WithCancel(t.Context())
	box, err := Start(ctx, spec)
	cancel()
	must(t, err)
	_, err = w.WriteString("\n")
	must(t, errors.Join(err, box.Wait(), r.Close(), w.Close()))
	if _, err := Start(ctx, shell("true")); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
