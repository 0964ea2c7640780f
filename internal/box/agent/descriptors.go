package agent

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"sallyport/internal/box/linux"

	"golang.org/x/sys/unix"
)

// withholdDescriptors keeps back what our caller left open and would lead around the mounts.
// A descriptor belongs to the host's tree: from any folder there, ".." reaches everything,
// and a file can be opened again for writing through /proc/self/fd.
func (f *Files) withholdDescriptors() error {
	fds, err := linux.Inherited()
	if err != nil {
		return fmt.Errorf("cannot list the agent's descriptors: %w", err)
	}
	for _, fd := range fds {
		link := "/proc/self/fd/" + strconv.Itoa(fd)
		path, _ := os.Readlink(link)
		info, err := os.Stat(link)
		leadsOut := err != nil || info.IsDir() || slices.Contains(f.Frozen, path)
		secret := err == nil && info.Mode().IsRegular() && filepath.IsAbs(path) && f.at(path) == hidden
		switch {
		case fd <= unix.Stderr && leadsOut:
			return fmt.Errorf("descriptor %d is %q, through which the agent could reach protected files; redirect it elsewhere, or use a pipe", fd, path)
		case fd > unix.Stderr && (leadsOut || secret):
			unix.CloseOnExec(fd)
			_, _ = fmt.Fprintf(os.Stderr, "sallyport: the agent does not inherit descriptor %d, %q, which leads to protected files\n", fd, path)
		}
	}
	return nil
}
