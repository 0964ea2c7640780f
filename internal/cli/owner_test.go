package cli

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"sallyport/audit"
	"sallyport/audit/encode"
	"sallyport/internal/testenv"
)

func TestRootRemovesARunAsTheFoldersOwner(t *testing.T) {
	const service = 54321                   // no account has it
	state, err := os.MkdirTemp("", "state") // Only root can pass through t.TempDir's parent.
	testenv.Check(t, err)
	defer func() { _ = os.RemoveAll(state) }()
	if os.Geteuid() != 0 || os.Chown(state, service, service) != nil {
		t.Skip("only root can give a folder away")
	}
	for _, run := range []string{"roots", "services"} {
		record, err := audit.Create(state, run, encode.Event)
		testenv.Check(t, err)
		testenv.Check(t, record.Close())
	}
	remove := func(run string) {
		out, _ := exec.Command("sallyport", "audit", "remove", run, "--state-dir", state).CombinedOutput()
		testenv.Contains(t, string(out), "removed run "+run)
	}
	remove("roots")
	testenv.Check(t, os.Remove(filepath.Join(state, "removing")))
	testenv.Check(t, filepath.WalkDir(state, func(path string, _ fs.DirEntry, _ error) error { return os.Chown(path, service, service) }))
	remove("services")
	info, err := os.Stat(filepath.Join(state, "removing"))
	testenv.Check(t, err)
	if uid := info.Sys().(*syscall.Stat_t).Uid; uid != service {
		t.Errorf("uid %d has a folder that the service's retention needs", uid)
	}
}
