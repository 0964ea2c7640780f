package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"sallyport/internal/state/statedir"
)

// becomeRecordsOwner gives up root for good in another user's state folder. A service could not use
// what root made there, and could steer root's deletions with a link. Records that are root's own need root.
func becomeRecordsOwner(state string) error {
	uid, gid, other := statedir.OtherOwner(state)
	if runs, err := os.Lstat(filepath.Join(state, "runs")); !other || err == nil && runs.IsDir() && runs.Sys().(*syscall.Stat_t).Uid == 0 {
		return nil
	}
	err := syscall.Setgroups(nil)
	if err == nil {
		err = syscall.Setgid(gid)
	}
	if err == nil {
		err = syscall.Setuid(uid)
	}
	if err != nil {
		return fmt.Errorf("cannot act as uid %d, who owns %s: %w; run this as that user", uid, state, err)
	}
	return nil
}
