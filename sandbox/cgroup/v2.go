package cgroup

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// leafName holds this process and its other children, since a cgroup that shares out controllers may hold none.
const leafName = "sallyport-supervisor"

func remedyV2() string {
	switch {
	case !exists("/run/systemd/system"):
		return "Start Sallyport as the only process of a writable cgroup; in a container, as its first process, with /sys/fs/cgroup writable."
	case os.Geteuid() == 0:
		return "Start it with `systemd-run --scope -p Delegate=yes sallyport ...`, or set Delegate=yes in its unit."
	}
	return "Start it with `systemd-run --user --scope -p Delegate=yes sallyport ...`, or set Delegate=yes in its unit."
}

func openV2() func(Limits) (*group, error) {
	paths, err := ownPaths()
	if err != nil {
		return failing(err)
	}
	own, pids, err := ownFolder(cgroupMount, paths[""])
	if err == nil {
		err = moveToLeaf(own, pids)
	}
	if err != nil {
		return failing(err)
	}
	sweep(own)
	return func(l Limits) (*group, error) { return makeV2(own, l) }
}

// moveToLeaf moves this process from its cgroup into a leaf, if the cgroup is ours to divide.
func moveToLeaf(own string, pids []string) error {
	self := strconv.Itoa(os.Getpid())
	switch {
	case !delegated(own):
		return errors.New("this process's cgroup is not delegated to it")
	case !exists(filepath.Join(own, "cgroup.type")):
		return nil // The machine's root cgroup alone may hold both processes and groups.
	case slices.ContainsFunc(pids, func(pid string) bool { return pid != self }):
		return errors.New("this process shares its cgroup with others")
	}
	leaf := filepath.Join(own, leafName)
	if err := os.Mkdir(leaf, 0o755); err != nil && !errors.Is(err, os.ErrExist) {
		return err
	}
	if err := write(leaf, setting{"cgroup.procs", self}); err != nil {
		_ = unix.Rmdir(leaf)
		return err
	}
	return nil
}

func delegated(own string) bool {
	for _, name := range []string{".", "cgroup.procs", "cgroup.subtree_control"} {
		if unix.Access(filepath.Join(own, name), unix.W_OK) != nil {
			return false
		}
	}
	// Root can write anywhere, but systemd would take the controllers back from a unit that it has not delegated.
	// Since version 251 the system's manager marks both its units and its delegations.
	marked := func(name string) bool {
		_, err := unix.Getxattr(own, name, nil)
		return err == nil
	}
	return os.Geteuid() != 0 || !marked("user.invocation_id") || marked("user.delegate")
}

func makeV2(own string, l Limits) (*group, error) {
	offered, err := os.ReadFile(filepath.Join(own, "cgroup.controllers"))
	if err != nil {
		return nil, err
	}
	for _, name := range l.controllers() {
		if !slices.Contains(strings.Fields(string(offered)), name) {
			return nil, fmt.Errorf("the %s controller is not delegated to %s", name, own)
		}
	}
	g, err := makeLockedGroup(l, own)
	if err != nil {
		return nil, err
	}
	if err := g.limitV2(own); err != nil {
		g.remove()
		return nil, err
	}
	return g, nil
}

func (g *group) limitV2(own string) error {
	if err := write(own, setting{"cgroup.subtree_control", "+" + strings.Join(g.limits.controllers(), " +")}); err != nil {
		return err
	}
	folder := filepath.Join(own, g.name)
	var settings []setting
	if g.limits.Memory != 0 {
		if exists(folder + "/memory.swap.max") {
			settings = append(settings, setting{"memory.swap.max", 0})
		} else if hasSwap() {
			return errors.New("the kernel does not count swap (boot it with swapaccount=1)")
		}
		settings = append(settings, setting{"memory.max", g.limits.Memory}, setting{"memory.oom.group", 1})
		g.memoryEvents = folder + "/memory.events"
	}
	if g.limits.CPUs != 0 {
		settings = append(settings, setting{"cpu.max", fmt.Sprint(g.limits.cpuQuota(), cpuPeriod)})
	}
	if g.limits.PIDs != 0 {
		settings = append(settings, setting{"pids.max", g.limits.pidsMax()})
		g.pidsEvents = folder + "/pids.events"
	}
	g.usage = func() (memoryBytes int64, cpu time.Duration) {
		if g.limits.Memory != 0 {
			memoryBytes = workingSet(number(folder+"/memory.current", ""), number(folder+"/memory.stat", "inactive_file"))
		}
		return memoryBytes, time.Duration(number(folder+"/cpu.stat", "usage_usec")) * time.Microsecond
	}
	return write(folder, settings...)
}

func hasSwap() bool {
	var info unix.Sysinfo_t
	return unix.Sysinfo(&info) != nil || info.Totalswap > 0
}
