package retention

import (
	"testing"
	"time"
)

func TestAClockThatJumpsAheadRemovesNoRecord(t *testing.T) {
	start := time.Date(2026, 3, 14, 12, 0, 0, 0, time.UTC)
	runs := []run{{ended: start, removable: true}}
	for _, c := range []struct {
		elapsed, jump time.Duration
		removed       int
	}{{time.Hour, 400 * day, 0}, {91 * day, 0, 1}, {91 * day, 400 * day, 1}, {91 * day, -2 * day, 0}} {
		now := notSetForward(start.Add(c.elapsed+c.jump), start, c.elapsed)
		if doomed, _ := (Limits{Age: 90 * day}).choose(runs, now); len(doomed) != c.removed {
			t.Errorf("%+v: %d removed", c, len(doomed))
		}
	}
}
