package load

import "testing"

// A scenario does size units of work, and ends every run that it starts.
var scenarios = []struct {
	name        string
	work        func(s *service, size int)
	small, full int
}{
	{"browsers", browsersAtOnce, 2, 40},
	{"runs", runsInTurn, 3, 1000},
	{"requests", requestsInOneRun, 200, 100_000},
	{"direct", directRequestsInOneRun, 200, 1_000_000},
	{"tabs", tabsInOneRun, 3, 1000},
	{"held", heldWrites, 4, 128}, // as many as may wait
}

func TestTheSupervisorReturnsToItsLevel(t *testing.T) {
	s := startService(t)
	for _, scenario := range scenarios {
		if !t.Run(scenario.name, func(t *testing.T) { s.play(t, scenario.work, scenario.small) }) {
			return // What it left behind would fail the rest.
		}
	}
}

func BenchmarkLoad(b *testing.B) {
	for _, scenario := range scenarios {
		b.Run(scenario.name, func(b *testing.B) { startService(b).play(b, scenario.work, scaled(scenario.full)) })
	}
}
