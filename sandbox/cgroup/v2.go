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

	"github.com/containerd/cgroups/v3"
	"github.com/containerd/cgroups/v3/cgroup2"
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
	_, path, err := cgroups.ParseCgroupFileUnified("/proc/self/cgroup")
	if err != nil {
		return failing(err)
	}
	own, pids, err := ownFolder(cgroupMount, path)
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
	if err := os.WriteFile(filepath.Join(leaf, "cgroup.procs"), []byte(self), 0); err != nil {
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
	// With our own cgroup as its mount point, the library writes in no ancestor.
	manager, err := cgroup2.Load("/"+g.name, cgroup2.WithMountpoint(own))
	if err != nil {
		return err
	}
	if err := manager.ToggleControllers(g.limits.controllers(), cgroup2.Enable); err != nil {
		return err
	}
	folder, counts := filepath.Join(own, g.name), cgroup2.StatCPU
	var resources cgroup2.Resources
	if g.limits.Memory != 0 {
		resources.Memory = &cgroup2.Memory{Max: &g.limits.Memory, OOMGroup: new(true)}
		if exists(filepath.Join(folder, "memory.swap.max")) {
			resources.Memory.Swap = new(int64(0))
		} else if hasSwap() {
			return errors.New("the kernel does not count swap (boot it with swapaccount=1)")
		}
		g.memoryEvents, counts = filepath.Join(folder, "memory.events"), counts|cgroup2.StatMemory
	}
	if g.limits.CPUs != 0 {
		resources.CPU = &cgroup2.CPU{Max: cgroup2.NewCPUMax(g.limits.cpuQuota())}
	}
	if g.limits.PIDs != 0 {
		resources.Pids = &cgroup2.Pids{Max: g.limits.pidsMax()}
		g.pidsEvents = filepath.Join(folder, "pids.events")
	}
	g.add = manager.AddProc
	g.usage = func() (int64, time.Duration) {
		stats, _ := manager.StatFiltered(counts) // The getters give zero after an error.
		memory := stats.GetMemory()
		return workingSet(memory.GetUsage(), memory.GetInactiveFile()), time.Duration(stats.GetCPU().GetUsageUsec()) * time.Microsecond
	}
	return manager.Update(&resources)
}

func hasSwap() bool {
	var info unix.Sysinfo_t
	return unix.Sysinfo(&info) != nil || info.Totalswap > 0
}
