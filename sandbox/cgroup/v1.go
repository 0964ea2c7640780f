package cgroup

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/containerd/cgroups/v3"
	"github.com/containerd/cgroups/v3/cgroup1"
	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

const (
	remedyV1 = "On cgroup v1, run as root with /sys/fs/cgroup writable, or boot with systemd.unified_cgroup_hierarchy=1."

	cpuacctController = "cpuacct" // It only counts, so a box can do without.

	// The event comes just before the kernel chooses whom to kill.
	killWait, killPoll = time.Second, 2 * time.Millisecond
)

// placeV1 is our own cgroup in one controller's hierarchy.
type placeV1 struct {
	path   string // below the controller's mount
	folder string // without links, so that controllers which are mounted together have the same
}

func openV1() func(Limits) (*group, error) {
	paths, _, err := cgroups.ParseCgroupFileUnified("/proc/self/cgroup")
	if err != nil {
		return failing(err)
	}
	places := map[string]placeV1{}
	for _, name := range []string{memoryController, cpuController, pidsController, cpuacctController} {
		mount, err := filepath.EvalSymlinks(filepath.Join(cgroupMount, name))
		if err != nil {
			continue
		}
		folder, _, err := ownFolder(mount, paths[name])
		if err != nil || name == cpuacctController && unix.Access(folder, unix.W_OK) != nil {
			continue
		}
		places[name] = placeV1{path: strings.TrimPrefix(folder, mount), folder: folder}
		sweep(folder)
	}
	return func(l Limits) (*group, error) { return makeV1(places, l) }
}

func makeV1(places map[string]placeV1, l Limits) (*group, error) {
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
		if !slices.Contains(parents, place.folder) {
			parents = append(parents, place.folder)
		}
	}
	g, err := makeLockedGroup(l, parents...)
	if err != nil {
		return nil, err
	}
	if err := g.limitV1(places, names); err != nil {
		g.remove()
		return nil, err
	}
	return g, nil
}

func (g *group) limitV1(places map[string]placeV1, names []string) error {
	file := func(controller, name string) string { return filepath.Join(places[controller].folder, g.name, name) }
	var resources specs.LinuxResources
	if g.limits.Memory != 0 {
		// Where swap is not counted, a swappiness of 0 keeps the limit from pushing pages there.
		resources.Memory = &specs.LinuxMemory{Limit: &g.limits.Memory, Swappiness: new(uint64(0)), DisableOOMKiller: new(false)}
		if exists(file(memoryController, "memory.memsw.limit_in_bytes")) {
			resources.Memory.Swap = &g.limits.Memory // memory and swap together
		}
		g.memoryEvents = file(memoryController, "memory.oom_control")
	}
	if g.limits.PIDs != 0 {
		resources.Pids = &specs.LinuxPids{Limit: new(g.limits.pidsMax())}
		g.pidsEvents = file(pidsController, "pids.events")
	}
	control, err := cgroup1.New(
		func(name cgroup1.Name) (string, error) { return places[string(name)].path + "/" + g.name, nil },
		&resources, cgroup1.WithHierarchy(func() ([]cgroup1.Subsystem, error) { return subsystemsV1(names), nil }))
	if err != nil {
		return err
	}
	if g.limits.CPUs != 0 {
		quota, period := g.limits.cpuQuota()
		// v1 refuses a quota above an ancestor's, which then is the tighter limit.
		err := control.Update(&specs.LinuxResources{CPU: &specs.LinuxCPU{Quota: quota, Period: period}})
		if err != nil && !errors.Is(err, unix.EINVAL) {
			return err
		}
	}
	g.add = func(pid uint64) error { return control.AddProc(pid) }
	g.usage = func() (int64, time.Duration) {
		stats, _ := control.Stat(cgroup1.IgnoreNotExist) // The getters give zero after an error.
		memory := stats.GetMemory()
		return workingSet(memory.GetUsage().GetUsage(), memory.GetTotalInactiveFile()), time.Duration(stats.GetCPU().GetUsage().GetTotal())
	}
	if g.limits.Memory == 0 {
		return nil
	}
	oomEvent, err := control.OOMEventFD()
	if err != nil {
		return err
	}
	err = unix.SetNonblock(int(oomEvent), true) // so that Close ends a Read
	g.oomEvent = os.NewFile(oomEvent, "out-of-memory event")
	return err
}

func subsystemsV1(names []string) []cgroup1.Subsystem {
	all := []cgroup1.Subsystem{
		cgroup1.NewMemory(cgroupMount, cgroup1.OptionalSwap()), cgroup1.NewCpu(cgroupMount),
		cgroup1.NewPids(cgroupMount), cgroup1.NewCpuacct(cgroupMount),
	}
	return slices.DeleteFunc(all, func(s cgroup1.Subsystem) bool { return !slices.Contains(names, string(s.Name())) })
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
