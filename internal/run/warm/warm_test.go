package warm

import (
	"context"
	"errors"
	"net"
	"os"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"sallyport/internal/testenv"
)

func TestWhatAWarmBrowserSentBeforeItsRunIsNeverRead(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testenv.Check(t, err)
	defer func() { _ = listener.Close() }()
	dial := func() net.Conn {
		conn, err := net.Dial("tcp", listener.Addr().String())
		testenv.Check(t, err)
		t.Cleanup(func() { _ = conn.Close() })
		return conn
	}
	dial()
	dial()
	testenv.Check(t, dropWaiting(listener))
	late := dial()
	accepted, err := listener.Accept()
	testenv.Check(t, err)
	defer func() { _ = accepted.Close() }()
	if accepted.RemoteAddr().String() != late.LocalAddr().String() {
		t.Error("a connection from before the hand-over was accepted")
	}
}

func TestOnlyAbandonedFoldersAreSwept(t *testing.T) {
	parent := t.TempDir()
	folder := func(age time.Duration) *os.File {
		made, err := lockedFolder(parent)
		testenv.Check(t, err)
		t.Cleanup(func() { _ = made.Close() })
		testenv.Check(t, os.Chtimes(made.Name(), time.Time{}, time.Now().Add(-age)))
		return made
	}
	held, young, abandoned := folder(time.Hour), folder(0), folder(time.Hour)
	testenv.Check(t, errors.Join(young.Close(), abandoned.Close()))
	folder(0)
	for _, f := range []*os.File{held, young, abandoned} {
		if _, err := os.Stat(f.Name()); (err != nil) != (f == abandoned) {
			t.Errorf("%s: %v", f.Name(), err)
		}
	}
}

func TestWarmBrowsersAreBoundedOverAllPolicies(t *testing.T) {
	for _, c := range []struct {
		each int
		want []int
	}{
		{0, []int{0, 0}}, {1, []int{1, 1}}, {MaxBrowsers, []int{MaxBrowsers}}, {8, []int{6, 5, 5}},
		{1, append(slices.Repeat([]int{1}, MaxBrowsers), 0, 0)},
	} {
		pools := NewPools(t.Context(), nil, c.each, len(c.want))
		got := make([]int, len(c.want))
		for i := range got {
			if p := pools.Add(Spec{}); p != nil {
				got[i] = p.size
			}
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("--warm %d gives %v, want %v", c.each, got, c.want)
		}
	}
}

func TestARefillGivesWayToARun(t *testing.T) {
	const startTakes = 500 * time.Millisecond
	for name, c := range map[string]struct {
		runsAt   []time.Duration
		runLasts time.Duration
		want     time.Duration // until the refill is done
	}{
		"no run":          {nil, 0, startTakes},
		"a run meanwhile": {[]time.Duration{startTakes / 2}, time.Hour, startTakes/2 + firstPageTime + startTakes},
		"a short run":     {[]time.Duration{startTakes / 2}, time.Second, startTakes/2 + time.Second + startTakes},
		"never quiet":     {everySecond(20), time.Hour, maxRefillDelay + startTakes},
	} {
		synctest.Test(t, func(t *testing.T) {
			d, began := NewRefillDelay(), time.Now()
			for _, at := range c.runsAt {
				time.AfterFunc(at, func() {
					run, end := context.WithCancel(t.Context())
					time.AfterFunc(c.runLasts, end)
					d.runAsked(run)
				})
			}
			err := d.whenQuiet(t.Context(), func(ctx context.Context) error {
				select {
				case <-ctx.Done():
				case <-time.After(startTakes):
				}
				return ctx.Err()
			})
			if took := time.Since(began); err != nil || took != c.want {
				t.Errorf("%s: done after %s, want %s: %v", name, took, c.want, err)
			}
		})
	}
}

func everySecond(n int) (times []time.Duration) {
	for i := range n {
		times = append(times, time.Duration(i)*time.Second+time.Millisecond)
	}
	return times
}
