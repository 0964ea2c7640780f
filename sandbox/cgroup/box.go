// Package cgroup limits and counts the memory, processor time and processes of a box.
package cgroup

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"sallyport/sandbox"
)

// boxOOMScore makes the kernel choose a box before its supervisor when the whole machine or unit lacks memory.
// Chromium gives its renderers 300 and more, which keeps them first.
const boxOOMScore = 200

// pidsCheck is how often a box's count of refused forks is read.
const pidsCheck = 500 * time.Millisecond

// Box is a box under limits.
type Box struct {
	box   *sandbox.Box
	init  *os.Process
	group *group // nil without limits
	done  chan struct{}
	err   error

	mu    sync.Mutex
	ended bool
	limit error         // that it had run into when it ended
	cpu   time.Duration // the highest count so far
}

// Start calls start, which must give enter to sandbox.Start as Spec.BeforeSetUp.
// The limits then hold from before the program starts. See CheckLimits.
func Start(l Limits, start func(enter func(*os.Process) error) (*sandbox.Box, error)) (*Box, error) {
	g, err := newGroup(l)
	if err != nil {
		return nil, &sandbox.StartError{Step: sandbox.StepOther, Err: err}
	}
	b := &Box{group: g, done: make(chan struct{})}
	if b.box, err = start(b.enter); err != nil {
		if b.release(err); b.limit != nil {
			err = &sandbox.StartError{Step: sandbox.StepOther, Err: b.limit}
		}
		return nil, err
	}
	go func() { b.release(b.box.Wait()) }()
	return b, nil
}

// Listener is that of the sandbox.Box.
func (b *Box) Listener() net.Listener { return b.box.Listener() }

// Wait is like that of a sandbox.Box, but gives ErrOutOfMemory or ErrOutOfPIDs if the box ran into a limit.
func (b *Box) Wait() error {
	<-b.done
	return b.err
}

// Kill ends every process in the box, and returns when they and their group are gone.
func (b *Box) Kill() {
	b.box.Kill()
	<-b.done
}

// enter puts init under the box's limits. Init has done nothing yet, so nothing runs outside them.
// Starting it inside would need clone3, which v1 lacks and systemd's RestrictNamespaces forbids.
func (b *Box) enter(init *os.Process) error {
	b.init = init
	raiseOOMScore(init.Pid)
	if b.group == nil {
		return nil
	}
	if err := b.group.add(init.Pid); err != nil {
		return fmt.Errorf("enter its cgroup: %w", err)
	}
	if b.group.oomEvent != nil {
		go func() {
			if b.group.awaitKill() {
				_ = init.Kill() // It fails only if init has already ended.
			}
		}()
	}
	if b.group.pidsEvents != "" {
		go b.killIfOutOfPIDs()
	}
	return nil
}

func (b *Box) killIfOutOfPIDs() {
	ticker := time.NewTicker(pidsCheck)
	defer ticker.Stop()
	for !counted(b.group.pidsEvents, "max") {
		select {
		case <-b.done:
			return
		case <-ticker.C:
		}
	}
	_ = b.init.Kill() // It fails only if init has already ended.
}

// Exceeded gives ErrOutOfMemory or ErrOutOfPIDs as soon as the box has run into that limit, which is before Wait returns.
func (b *Box) Exceeded() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.ended || b.group == nil {
		return b.limit
	}
	return b.group.exceeded()
}

// raiseOOMScore has the kernel kill a browser before the supervisor. A system that forbids it still gets its box.
func raiseOOMScore(pid int) {
	file := fmt.Sprintf("/proc/%d/oom_score_adj", pid)
	text, _ := os.ReadFile(file)
	if score, err := strconv.Atoi(strings.TrimSpace(string(text))); err == nil && score < boxOOMScore {
		_ = os.WriteFile(file, []byte(strconv.Itoa(boxOOMScore)), 0)
	}
}

// release takes the last count of an empty box and removes its group. Wait then gives err, or the limit that caused it.
func (b *Box) release(err error) {
	defer close(b.done)
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.group != nil {
		_, cpu := b.group.usage()
		b.cpu, b.limit = max(b.cpu, cpu), b.group.exceeded()
		b.group.remove()
	}
	b.ended, b.err = true, cmp.Or(b.limit, err)
}
