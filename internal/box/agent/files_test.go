package agent

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"testing"
)

// Every run binds its socket as /proc/self/fd/N/socket, which in this process may mean its own.
func TestARunsOwnSocketStaysOpenAndAnothersIsHidden(t *testing.T) {
	parent := t.TempDir()
	t.Setenv("HOME", t.TempDir())
	for _, name := range []string{"sallyport-1", "sallyport-2"} {
		if err := os.Mkdir(filepath.Join(parent, name), 0o700); err != nil {
			t.Fatal(err)
		}
		folder, err := os.Open(filepath.Join(parent, name))
		if err != nil {
			t.Fatal(err)
		}
		l, err := net.Listen("unix", fmt.Sprintf("/proc/self/fd/%d/socket", folder.Fd()))
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _, _ = l.Close(), folder.Close() })
	}
	files, err := Protection{}.Resolve("/bin/sh", parent+"/sallyport-1")
	if err != nil {
		t.Fatal(err)
	}
	defer files.Close()
	if own, other := files.Permits(parent+"/sallyport-1/socket", false), files.Permits(parent+"/sallyport-2/socket", false); !own || other {
		t.Errorf("its own socket is shown: %v; another's: %v", own, other)
	}
}
