package cgroup

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

const (
	remedyV1 = "On cgroup v1, run as root with /sys/fs/cgroup writable, or boot with systemd.unified_cgroup_hierarchy=1."

	cpuacctController = "cpuacct" // It only counts, so a box can do without.

	// The event comes just before the kernel chooses whom to kill.
	killWait, killPoll = time.Second, 2 * time.Millisecond
)

func openV1() func(Limits) (*group, error) {
	paths, err := ownPaths()
	if err != nil {
		return failing(err)
	}
	// Our own cgroup for each controller. Without links, those that are mounted together have the same.
	places := map[string]string{}
	for _, name := range []string{memoryController, cpuController, pidsController, cpuacctController} {
		mount, err := filepath.EvalSymlinks(filepath.Join(cgroupMount, name))
		if err != nil {
			continue
		}
		folder, _, err := ownFolder(mount, paths[name])
		if err != nil || name == cpuacctController && unix.Access(folder, unix.W_OK) != nil {
			continue
		}
		places[name] = folder
		sweep(folder)
	}
	return func(l Limits) (*group, error) { return makeV1(places, l) }
}

func makeV1(places map[string]string, l Limits) (*group, error) {
	names := l.controllers()
	if _, ok := places[cpuacctController]; ok {
		names = append(names, cpuacctController)
	}
	var parents []string
	for _, name := range names {
		place, ok := places[name]
		if !ok {
			return nil, fmt.Errorf("the %s controller is not mounted in %s", name, cgroupMount)
		}
		if !slices.Contains(parents, place) {
			parents = append(parents, place)
		}
	}
	g, err := makeLockedGroup(l, parents...)
	if err != nil {
		return nil, err
	}
	if err := g.limitV1(places); err != nil {
		g.remove()
		return nil, err
	}
	return g, nil
}

func (g *group) limitV1(places map[string]string) error {
	folder := func(controller string) string { return filepath.Join(places[controller], g.name) }
	memory := folder(memoryController)
	g.usage = func() (memoryBytes int64, cpu time.Duration) {
		if g.limits.Memory != 0 {
			memoryBytes = workingSet(number(memory+"/memory.usage_in_bytes", ""), number(memory+"/memory.stat", "total_inactive_file"))
		}
		if places[cpuacctController] != "" {
			cpu = time.Duration(number(folder(cpuacctController)+"/cpuacct.usage", ""))
		}
		return memoryBytes, cpu
	}
	if g.limits.PIDs != 0 {
		g.pidsEvents = folder(pidsController) + "/pids.events"
		if err := write(folder(pidsController), setting{"pids.max", g.limits.pidsMax()}); err != nil {
			return err
		}
	}
	if g.limits.CPUs != 0 {
		// v1 refuses a quota above an ancestor's, which then is the tighter limit.
		err := write(folder(cpuController), setting{"cpu.cfs_period_us", cpuPeriod}, setting{"cpu.cfs_quota_us", g.limits.cpuQuota()})
		if err != nil && !errors.Is(err, unix.EINVAL) {
			return err
		}
	}
	if g.limits.Memory == 0 {
		return nil
	}
	return g.limitMemoryV1(memory)
}

func (g *group) limitMemoryV1(folder string) error {
	// Where swap is not counted, a swappiness of 0 keeps the limit from pushing pages there.
	settings := []setting{{"memory.limit_in_bytes", g.limits.Memory}, {"memory.oom_control", 0}, {"memory.swappiness", 0}}
	if withSwap := "memory.memsw.limit_in_bytes"; exists(filepath.Join(folder, withSwap)) {
		settings = append(settings, setting{withSwap, g.limits.Memory})
	}
	g.memoryEvents = folder + "/memory.oom_control"
	watched, err := os.Open(g.memoryEvents)
	if err != nil {
		return err
	}
	defer func() { _ = watched.Close() }()
	event, err := unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK) // so that Close ends a Read
	if err != nil {
		return err
	}
	g.oomEvent = os.NewFile(uintptr(event), "out-of-memory event")
	return write(folder, append(settings, setting{"cgroup.event_control", fmt.Sprint(event, watched.Fd())})...)
}

// awaitKill returns true once the kernel has killed a process of the group for lack of memory, and false when
// the group is removed. The event also comes for an ancestor, whose killed process may be elsewhere.
func (g *group) awaitKill() bool {
	for count := make([]byte, 8); ; {
		if _, err := g.oomEvent.Read(count); err != nil {
			return false
		}
		for deadline := time.Now().Add(killWait); time.Now().Before(deadline); time.Sleep(killPoll) {
			if g.outOfMemory() {
				return true
			}
		}
	}
}
