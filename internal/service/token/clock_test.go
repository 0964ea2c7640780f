package token

import (
	"testing"
	"time"
)

func TestAClockThatJumpsRevivesNoToken(t *testing.T) {
	start := time.Date(2026, 3, 14, 12, 0, 0, 0, time.UTC)
	token := Token{Expires: start.Add(time.Hour)}
	for _, c := range []struct {
		elapsed, jump time.Duration
		expired       bool
	}{
		{time.Minute, 0, false}, {time.Minute, -48 * time.Hour, false},
		{2 * time.Hour, 0, true}, {2 * time.Hour, -48 * time.Hour, true}, {time.Minute, time.Hour, true},
	} {
		now := notSetBack(start.Add(c.elapsed+c.jump), start, c.elapsed)
		if token.Expired(now) != c.expired || day(now) != day(start) {
			t.Errorf("%+v: it is %s", c, now)
		}
	}
}
