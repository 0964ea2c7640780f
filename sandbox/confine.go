package sandbox

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
)

// boxOOMScore makes the kernel choose a box before its supervisor when the whole machine or unit lacks memory.
// Chromium gives its renderers 300 and more, which keeps them first.
const boxOOMScore = 200

// pidsCheck is how often a box's count of refused forks is read.
const pidsCheck = 500 * time.Millisecond

// confine puts init under the box's limits. Init does nothing until it gets its plan, so nothing runs outside them.
// Starting it inside would need clone3, which v1 lacks and systemd's RestrictNamespaces forbids.
func (b *Box) confine() error {
	pid := b.init.Process.Pid
	raiseOOMScore(pid)
	if b.group == nil {
		return nil
	}
	if err := b.group.add(uint64(pid)); err != nil {
		return fmt.Errorf("enter its cgroup: %w", err)
	}
	if b.group.alarm != nil {
		go func() {
			if b.group.awaitKill() {
				b.Kill()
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
	b.Kill()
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

// raiseOOMScore is a preference, not a limit, so a system that forbids it still gets its box.
func raiseOOMScore(pid int) {
	file := fmt.Sprintf("/proc/%d/oom_score_adj", pid)
	text, _ := os.ReadFile(file)
	if score, err := strconv.Atoi(strings.TrimSpace(string(text))); err == nil && score < boxOOMScore {
		_ = os.WriteFile(file, []byte(strconv.Itoa(boxOOMScore)), 0)
	}
}

// release takes the last count of an empty box and removes its group. It returns the box's error, or the limit that caused it.
func (b *Box) release(err error) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.ended = true
	if b.group == nil {
		return err
	}
	defer b.group.remove()
	_, cpu := b.group.usage()
	b.cpu = max(b.cpu, cpu)
	b.limit = b.group.exceeded()
	return cmp.Or(b.limit, err)
}
