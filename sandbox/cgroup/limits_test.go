package cgroup

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"sallyport/internal/testenv"
)

var ample = Limits{Memory: 256 << 20, CPUs: 1, PIDs: 64}

func needLimits(t testing.TB) {
	t.Helper()
	if _, err := CheckLimits(); err != nil {
		t.Skip(err)
	}
}

// startUntilLine returns when the box has printed a line.
func startUntilLine(t *testing.T, spec limitedSpec) *Box {
	t.Helper()
	r, w, err := os.Pipe()
	must(t, err)
	t.Cleanup(func() { _ = r.Close() })
	spec.Stdout = w
	box := mustStart(t, spec)
	must(t, w.Close())
	_, err = bufio.NewReader(r).ReadString('\n')
	must(t, err)
	return box
}

func folderNames(b *Box) (names []string) {
	for _, folder := range b.group.folders {
		names = append(names, folder.Name())
	}
	return names
}

func TestProgramStartsInsideItsGroupWhichEndsWithIt(t *testing.T) {
	needLimits(t)
	var out bytes.Buffer
	spec := limited(ample, "")
	spec.Path, spec.Args, spec.Stdout = "/bin/cat", []string{"/proc/self/cgroup"}, &out
	box := mustStart(t, spec)
	must(t, box.Wait())
	if got := strings.Count(out.String(), box.group.name); got != len(box.group.folders) {
		t.Errorf("it was in %d of %v:\n%s", got, folderNames(box), &out)
	}
	for _, folder := range folderNames(box) {
		if exists(folder) {
			t.Errorf("%s is left", folder)
		}
	}
}

func TestMemoryLimitEndsTheWholeBoxAndNoOther(t *testing.T) {
	needLimits(t)
	// The shell would outlive its child, as a browser does its renderer.
	const hog = `head -c 100M /dev/zero | tail >/dev/null || sleep 20`
	neighbour := startUntilLine(t, limited(ample, "echo; sleep 20"))
	for _, script := range []string{hog, `head -c 100M /dev/zero >/tmp/file || sleep 20`} {
		err := mustStart(t, limited(Limits{Memory: 32 << 20}, script+"; echo survived >&2")).Wait()
		if !errors.Is(err, ErrOutOfMemory) {
			t.Errorf("%s: got %v", script, err)
		}
	}
	must(t, mustStart(t, limited(ample, hog)).Wait())
	if memory, _ := neighbour.Usage(); memory == 0 {
		t.Errorf("the neighbour ended: %v", neighbour.Wait())
	}
}

func TestMemoryLimitLeavesNoSwap(t *testing.T) {
	needLimits(t)
	folder := folderNames(startUntilLine(t, limited(Limits{Memory: 32 << 20}, "echo; sleep 20")))[0]
	found := false
	for name, want := range map[string]string{"memory.swap.max": "0", "memory.memsw.limit_in_bytes": "33554432", "memory.swappiness": "0"} {
		if got, err := os.ReadFile(filepath.Join(folder, name)); err == nil {
			if found = true; strings.TrimSpace(string(got)) != want {
				t.Errorf("%s is %s", name, got)
			}
		}
	}
	if !found && hasSwap() {
		t.Error("nothing limits swap")
	}
}

func TestPIDsLimitRefusesForks(t *testing.T) {
	needLimits(t)
	// The script waits for Start to return, which would else be the one to report the limit.
	start := func(pids int, script string) *Box {
		r, w, err := os.Pipe()
		must(t, err)
		defer func() { must(t, errors.Join(r.Close(), w.Close())) }()
		spec := limited(Limits{PIDs: pids}, "read -r <&3 || true; "+script)
		spec.Files = []*os.File{r}
		return mustStart(t, spec)
	}
	// Unlike bash, sh does not try again.
	forks := func(pids int) error {
		return start(pids, `exec sh -ec 'for i in $(seq 30); do sleep 20 & done'`).Wait()
	}
	must(t, forks(math.MaxInt32))
	if err := forks(20); !errors.Is(err, ErrOutOfPIDs) {
		t.Errorf("got %v", err)
	}
	// The shell outlives its child's failure, as a browser does its renderer's.
	survivor := start(20, `sh -ec 'for i in $(seq 30); do sleep 20 & done' || exec sleep 600`)
	if err := survivor.Wait(); !errors.Is(err, ErrOutOfPIDs) || !errors.Is(survivor.Exceeded(), ErrOutOfPIDs) {
		t.Errorf("got %v", err)
	}
	if _, err := startBox(t.Context(), limited(Limits{PIDs: 1}, "true")); !errors.Is(err, ErrOutOfPIDs) {
		t.Errorf("got %v", err)
	}
}

// A busy machine can only lower the share, so this cannot fail by load.
func TestCPULimitSlowsTheBox(t *testing.T) {
	needLimits(t)
	began := time.Now()
	box := mustStart(t, limited(Limits{CPUs: 0.1}, `timeout 1 sh -c 'while :; do :; done' || true`))
	must(t, box.Wait())
	if _, cpu := box.Usage(); cpu == 0 || cpu > time.Since(began)/5 {
		t.Errorf("it used %v in %v", cpu, time.Since(began))
	}
}

func TestUsageIsCountedWithAndWithoutAGroup(t *testing.T) {
	for name, l := range map[string]Limits{"without": {}, "with": ample} {
		t.Run(name, func(t *testing.T) {
			if l == ample {
				needLimits(t)
			}
			box := startUntilLine(t, limited(l, `(printf -v held %20000000s; for i in {1..20000}; do :; done; echo; sleep 20; true); true`))
			memory, cpu := box.Usage()
			if memory < 20e6 || memory > ample.Memory || cpu == 0 {
				t.Errorf("got %d bytes and %v", memory, cpu)
			}
			box.Kill()
			if memory, last := box.Usage(); memory != 0 || last < cpu {
				t.Errorf("after the end: %d bytes, and %v after %v", memory, last, cpu)
			}
		})
	}
}

func TestBadLimitsAreRefused(t *testing.T) {
	for _, l := range []Limits{{Memory: -1}, {PIDs: -1}, {CPUs: -1}, {CPUs: 0.001}, {CPUs: math.NaN()}, {CPUs: math.Inf(1)}} {
		if _, err := startBox(t.Context(), limited(l, "true")); err == nil || !strings.Contains(err.Error(), "out of range") {
			t.Errorf("%+v: got %v", l, err)
		}
	}
}

func TestSweepRemovesOnlyAbandonedGroups(t *testing.T) {
	needLimits(t)
	groups := map[string]*group{}
	for _, name := range []string{"owned", "abandoned"} {
		g, err := newGroup(Limits{PIDs: 1})
		must(t, err)
		t.Cleanup(g.remove)
		groups[name] = g
	}
	owned, abandoned := groups["owned"].folders[0], groups["abandoned"].folders[0]
	parent := filepath.Dir(owned.Name())
	foreign := filepath.Join(parent, "other-"+groups["owned"].name)
	must(t, os.Mkdir(foreign, 0o700))
	t.Cleanup(func() { _ = os.Remove(foreign) })
	must(t, abandoned.Close()) // as its owner's death does
	sweep(parent)
	// Another suite's sweep may hold it just now.
	testenv.Eventually(t, "the abandoned group is gone", func() bool { return !exists(abandoned.Name()) })
	if !exists(owned.Name()) || !exists(foreign) {
		t.Errorf("left: owned %v, foreign %v", exists(owned.Name()), exists(foreign))
	}
}

func TestEachControllerIsJudgedByItself(t *testing.T) {
	h := probeControllers("test", "Delegate it.", func(l Limits) (*group, error) {
		if l.CPUs != 0 {
			return nil, errors.New("no cpu")
		}
		return &group{}, nil
	})
	if got := h.lacks.Without(ample); got != (Limits{Memory: ample.Memory, PIDs: ample.PIDs}) {
		t.Errorf("got %+v", got)
	}
	if got := h.lacks.Error(); got != "cannot limit cpus: no cpu. Delegate it." {
		t.Errorf("got %q", got)
	}
}

func TestOwnFolderIsTheOneThatListsUs(t *testing.T) {
	for place, want := range map[string]bool{"pod/box": true, "box": true, ".": true, "pod": false, "other": false} {
		mount := t.TempDir()
		must(t, os.MkdirAll(filepath.Join(mount, place), 0o700))
		must(t, os.WriteFile(filepath.Join(mount, place, "cgroup.procs"), fmt.Appendf(nil, "0\n%d\n", os.Getpid()), 0o600))
		if got, _, err := ownFolder(mount, "/pod/box"); (err == nil) != want || want && got != filepath.Join(mount, place) {
			t.Errorf("in %s: got %q, %v", place, got, err)
		}
	}
}

func TestSharedCgroupIsLeftAlone(t *testing.T) {
	own, self := t.TempDir(), fmt.Sprint(os.Getpid())
	for _, name := range []string{"cgroup.procs", "cgroup.subtree_control", "cgroup.type"} {
		must(t, os.WriteFile(filepath.Join(own, name), nil, 0o600))
	}
	if err := moveToLeaf(own, []string{"0", self}); err == nil || exists(filepath.Join(own, leafName)) {
		t.Errorf("a shared cgroup was divided: %v", err)
	}
	if err := moveToLeaf(own, []string{self}); err != nil || !exists(filepath.Join(own, leafName, "cgroup.procs")) {
		t.Errorf("our own was not: %v", err)
	}
}

func startWithoutCgroups() error {
	_, err := startBox(context.Background(), limited(ample, "true"))
	if lacks, ok := errors.AsType[*LimitsError](err); !ok || lacks.Without(ample) != (Limits{}) || lacks.Remedy == "" {
		return fmt.Errorf("with limits: %w", err)
	}
	if score, err := outputOf(limited(Limits{}, "cat /proc/self/oom_score_adj")); err != nil || score == "0\n" {
		return fmt.Errorf("without limits: score %q, %w", score, err)
	}
	return nil
}

func outputOf(spec limitedSpec) (string, error) {
	var out bytes.Buffer
	spec.Stdout = &out
	box, err := startBox(context.Background(), spec)
	if err == nil {
		err = box.Wait()
	}
	return out.String(), err
}

func TestLimitsThatCannotBeHadStopTheStart(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can act as another user")
	}
	cmd := exec.Command("/proc/self/exe")
	cmd.Dir, cmd.Env = "/", append(os.Environ(), unprivilegedVariable+"=1")
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: ordinaryID, Gid: ordinaryID}}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

func BenchmarkStartWithLimits(b *testing.B) {
	needLimits(b)
	for b.Loop() {
		must(b, mustStart(b, limited(ample, "true")).Wait())
	}
}
