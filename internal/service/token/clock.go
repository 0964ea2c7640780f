package token

import "time"

var processStart = time.Now()

// Now is the time by which a service judges tokens. Their expiry and daily counts are stored, so they
// go by the wall clock; but one that is set back revives no token, and starts no day again.
func Now() time.Time { return notSetBack(time.Now(), processStart, time.Since(processStart)) }

func notSetBack(wall, start time.Time, elapsed time.Duration) time.Time {
	// Round(0) drops the monotonic reading, by which the two would be equal.
	if steady := start.Add(elapsed); steady.Round(0).After(wall) {
		return steady
	}
	return wall
}
