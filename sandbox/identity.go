package sandbox

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"sallyport/internal/box/linux"
)

const (
	// innerID is the uid and gid in the box. Chromium keeps its sandbox only if it is not 0.
	innerID = 1000
	// NobodyID is the host's uid and gid for a box that root started.
	NobodyID = 65534
)

// identity is who the box's processes are on the host.
type identity struct {
	uid, gid   int
	leavesRoot bool
}

func hostIdentity() (identity, error) {
	own := identity{uid: os.Geteuid(), gid: os.Getegid()}
	if own.uid == 0 && hasNobody("uid") && hasNobody("gid") {
		return identity{uid: NobodyID, gid: NobodyID, leavesRoot: true}, nil
	}
	// In a user namespace any uid can be an alias of any other. /proc belongs to
	// the machine's real root, and shows as nobody's where root is not mapped.
	var proc unix.Stat_t
	if err := unix.Stat("/proc", &proc); err != nil {
		return identity{}, fmt.Errorf("/proc must be mounted: %w", err)
	}
	if int(proc.Uid) != own.uid || own.uid == NobodyID {
		return own, nil
	}
	return identity{}, stepError{StepIdentity, errors.New("this user namespace maps root but no unprivileged uid for the box")}
}

func hasNobody(kind string) bool {
	return slices.ContainsFunc(linux.OwnIDs(kind), func(ids syscall.SysProcIDMap) bool {
		return ids.HostID <= NobodyID && NobodyID < ids.HostID+ids.Size
	})
}
