package cgroup

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"
)

const (
	cpuPeriod = 100_000 // microseconds, the kernel's default
	minCPUs   = 0.01    // the kernel's shortest quota is 1 ms
	maxPIDs   = 1 << 22 // the kernel refuses a higher limit, and could not reach it

	memoryController = "memory"
	cpuController    = "cpu"
	pidsController   = "pids"
)

// ErrOutOfMemory is the error of a box in which the kernel killed a process for lack of memory.
// The rest of the box is killed with it.
var ErrOutOfMemory = errors.New("out of memory")

// ErrOutOfPIDs is the error of a box in which the kernel refused a new process or thread.
// The box is then killed, since a program that misses a thread may wait for it for ever.
var ErrOutOfPIDs = errors.New("out of processes and threads")

// Limits bound all of a box's processes together. Zero means no limit.
type Limits struct {
	Memory int64   // bytes, with swap and the files in /tmp and /dev/shm
	CPUs   float64 // processor time per unit of time; at least 0.01
	PIDs   int     // processes and threads
}

// LimitsError says which Limits cannot be enforced here. Start fails with it if it is given one of them.
type LimitsError struct {
	Memory, CPUs, PIDs bool
	Err                error  // why
	Remedy             string // what to do about it
}

func (e *LimitsError) Error() string {
	return fmt.Sprintf("cannot limit %s: %v. %s", strings.Join(e.names(), ", "), e.Err, e.Remedy)
}

func (e *LimitsError) Unwrap() error { return e.Err }

func (e *LimitsError) names() (names []string) {
	for i, lacking := range []bool{e.Memory, e.CPUs, e.PIDs} {
		if lacking {
			names = append(names, []string{"memory", "cpus", "pids"}[i])
		}
	}
	return names
}

// Without returns the part of l that can be enforced.
func (e *LimitsError) Without(l Limits) Limits {
	if e.Memory {
		l.Memory = 0
	}
	if e.CPUs {
		l.CPUs = 0
	}
	if e.PIDs {
		l.PIDs = 0
	}
	return l
}

// CheckLimits names the system's kind of cgroups, and returns a *LimitsError unless every limit can be enforced.
// The first call, which Start makes if need be, decides for the life of the process. It removes the groups that
// a killed process left, and on cgroup v2 moves this process into a leaf of its own cgroup: call it before
// starting any child that stays.
func CheckLimits() (kind string, err error) {
	h := ownHierarchy()
	if h.lacks != nil {
		return h.kind, h.lacks
	}
	return h.kind, nil
}

// hierarchy is where this process may make cgroups.
type hierarchy struct {
	kind  string
	make  func(Limits) (*group, error)
	lacks *LimitsError
}

var ownHierarchy = sync.OnceValue(func() hierarchy {
	switch {
	case isV2(cgroupMount):
		return probeControllers("cgroup v2", remedyV2(), openV2())
	case isV2(cgroupMount + "/unified"):
		return probeControllers("cgroup v1 (hybrid)", remedyV1, openV1())
	case exists(cgroupMount):
		return probeControllers("cgroup v1", remedyV1, openV1())
	default:
		return probeControllers("none", "Mount cgroup2 there.", failing(errors.New(cgroupMount+" is missing")))
	}
})

func failing(err error) func(Limits) (*group, error) {
	return func(Limits) (*group, error) { return nil, err }
}

// probeControllers judges each controller by making a group with it.
func probeControllers(kind, remedy string, makeGroup func(Limits) (*group, error)) hierarchy {
	lacks := &LimitsError{Remedy: remedy}
	fails := func(l Limits) bool {
		g, err := makeGroup(l)
		if err == nil {
			g.remove()
		} else if lacks.Err == nil {
			lacks.Err = err
		}
		return err != nil
	}
	lacks.Memory, lacks.CPUs, lacks.PIDs = fails(Limits{Memory: 1 << 30}), fails(Limits{CPUs: 1}), fails(Limits{PIDs: 1})
	if lacks.Err == nil {
		lacks = nil
	}
	return hierarchy{kind: kind, make: makeGroup, lacks: lacks}
}

// newGroup returns nil for a box with no limits.
func newGroup(l Limits) (*group, error) {
	if err := l.validate(); err != nil || l == (Limits{}) {
		return nil, err
	}
	h := ownHierarchy()
	if h.lacks != nil && h.lacks.Without(l) != l {
		return nil, h.lacks
	}
	g, err := h.make(l)
	if err != nil {
		return nil, fmt.Errorf("make its cgroup: %w", err)
	}
	return g, nil
}

func (l Limits) validate() error {
	if l.Memory < 0 || l.PIDs < 0 || l.CPUs != 0 && !(l.CPUs >= minCPUs && l.CPUs <= math.MaxInt32) {
		return fmt.Errorf("the limits %+v are out of range", l)
	}
	return nil
}

func (l Limits) controllers() (names []string) {
	if l.Memory != 0 {
		names = append(names, memoryController)
	}
	if l.CPUs != 0 {
		names = append(names, cpuController)
	}
	if l.PIDs != 0 {
		names = append(names, pidsController)
	}
	return names
}

func (l Limits) cpuQuota() int64 { return int64(math.Round(l.CPUs * cpuPeriod)) }

func (l Limits) pidsMax() int64 { return int64(min(l.PIDs, maxPIDs)) }
