// Package clock stops time for the agent while it waits for a person, so that its own timeouts do not end the wait.
package clock

import (
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

const (
	clockVariable = "SALLYPORT_CLOCK"
	clockVersion  = 1
	// A hold lapses unless it is renewed, so that a process which outlives a killed supervisor gets its time back.
	holdLease = 30 * time.Second
	holdRenew = 5 * time.Second
)

// Clock stops time for the agent's Node and Python processes. The zero value is ready, and
// stops nothing until Open.
//
// They read a file of five little-endian doubles: the version, then before, since and until,
// then the sum of those three, which shows a torn read. Times are milliseconds of CLOCK_MONOTONIC.
// At time t the clock has stood for before + clamp(t, since, until) - since.
type Clock struct {
	agent atomic.Int64 // the command's pid, once it runs

	mu                   sync.Mutex
	file                 *os.File
	before, since, until float64
	renewal              *time.Timer // set while held
}

// Open makes the clock's file at path, and returns the variables that load the preloads. Those go
// in a lasting folder: Node refuses to start without them, and a process may outlive the run.
func (c *Clock) Open(path, lasting string) (env []string, err error) {
	preloads, err := installPreloads(lasting)
	if err != nil {
		return nil, fmt.Errorf("cannot write the clock's preloads: %w", err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		err = c.publish()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot write the agent's clock: %w", err)
	}
	return append(preloadVariables(preloads), clockVariable+"="+path), nil
}

// Hold stops the clock, or lets it go on. It never waits for the agent.
func (c *Clock) Hold(stop bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.file == nil || stop == (c.renewal != nil) {
		return
	}
	now := monotonicMillis()
	if stop {
		c.before += c.until - c.since
		c.since, c.until = now, now+float64(holdLease.Milliseconds())
		c.renewal = time.AfterFunc(holdRenew, c.renew)
	} else {
		c.renewal.Stop()
		c.until, c.renewal = now, nil
	}
	_ = c.publish() // It overwrites in place. If even that fails, a client times out as it would without us.
}

func (c *Clock) renew() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.renewal != nil {
		c.until = monotonicMillis() + float64(holdLease.Milliseconds())
		c.renewal.Reset(holdRenew)
		_ = c.publish()
	}
}

// Close lets the clock run for good.
func (c *Clock) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.renewal != nil {
		c.renewal.Stop()
		c.until, c.renewal = monotonicMillis(), nil
		_ = c.publish()
	}
	if c.file != nil {
		_ = c.file.Close()
		c.file = nil
	}
}

func (c *Clock) publish() error {
	var state []byte
	for _, number := range []float64{clockVersion, c.before, c.since, c.until, c.before + c.since + c.until} {
		state = binary.LittleEndian.AppendUint64(state, math.Float64bits(number))
	}
	_, err := c.file.WriteAt(state, 0)
	return err
}

func monotonicMillis() float64 {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // Every Linux has this clock.
	return float64(now.Nano()) / 1e6
}
