package bench

import (
	"flag"
	"log"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"sallyport/internal/testenv"
)

const warmUpRounds = 2

var (
	rounds   = 16
	browsers = flag.String("browser", "chromium", "the browser to measure: chromium, shell or both")
	connect  = flag.Bool("connect", false, "have Playwright connect to serve and to a plain browser's port, instead of launching")
	rivals   = flag.Bool("rivals", true, "also measure route(), mitmproxy and Squid")
	controls = flag.Bool("controls", true, "also measure a second plain browser, and one behind a bare relay")
	bodySize = flag.Int64("body-mib", 1024, "the size of the large body, in MiB")
	profiles = flag.String("gate-profiles", "", "a `folder` for the CPU profiles of the gate alone")
)

func TestMain(m *testing.M) {
	if folder := os.Getenv(gateVariable); folder != "" {
		os.Exit(gateMain(folder))
	}
	if setting := os.Getenv(relayVariable); setting != "" {
		if err := relayMain(setting); err != nil {
			log.Fatal(err)
		}
		return
	}
	flag.IntVar(&rounds, "rounds", rounds, "the timed rounds of a comparison; slow work gets a quarter of them")
	testenv.Main(m)
}

// fewRounds is the number of rounds for work that takes seconds.
func fewRounds() int { return max(rounds/4, min(rounds, 2)) }

func inEachBrowser(b *testing.B, measure func(b *testing.B, binary string)) {
	if !slices.Contains([]string{"chromium", "shell", "both"}, *browsers) {
		b.Fatalf("-browser is %q; give chromium, shell or both", *browsers)
	}
	if *browsers != "shell" {
		b.Run("chromium", func(b *testing.B) { measure(b, testenv.Chromium(b)) })
	}
	if *browsers != "chromium" {
		b.Run("shell", func(b *testing.B) { measure(b, testenv.HeadlessShell(b)) })
	}
}

// An arm is one way to do the work that is compared.
type arm struct {
	name string
	turn func(round int) float64 // does and checks the work, and returns its milliseconds
	cpu  func() float64          // if set, the milliseconds that the arm's supervisor or proxy has used so far

	times       []float64
	cpuPerRound float64
}

// interleave gives each arm one turn a round. The order is shuffled, so that no arm always follows the same one.
func interleave(b *testing.B, warmUp, timed int, arms ...*arm) {
	if timed < 1 {
		b.Fatal("-rounds must be at least 1")
	}
	before, order := make([]float64, len(arms)), rand.New(rand.NewPCG(1, 2))
	for round := range warmUp + timed {
		for i, a := range arms {
			if round == warmUp && a.cpu != nil {
				before[i] = a.cpu()
			}
		}
		for _, i := range order.Perm(len(arms)) {
			a := arms[i]
			if elapsed := a.turn(round); round >= warmUp {
				a.times = append(a.times, elapsed)
			}
		}
	}
	// Read across whole rounds, so that work put off until after a turn is counted too.
	for i, a := range arms {
		if a.cpu != nil {
			a.cpuPerRound = (a.cpu() - before[i]) / float64(timed)
		}
	}
}

// cpuOf reads the CPU clock of all threads of a process, without its children.
func cpuOf(b *testing.B, pid int) func() float64 {
	clock := int32(^pid<<3 | 2) // as clock_getcpuclockid(3) makes it
	return func() float64 {
		var used unix.Timespec
		testenv.Check(b, unix.ClockGettime(clock, &used))
		return milliseconds(time.Duration(used.Nano()))
	}
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// reportArms reports each arm's time over the plain one's.
func reportArms(b *testing.B, plain, guarded *arm, others ...*arm) {
	report(b, plain.times, guarded.times, ratiosOf(guarded.times, plain.times))
	b.ReportMetric(guarded.cpuPerRound, "supervisor-cpu-ms")
	for _, other := range others {
		reportSpread(b, other.name+"-ratio", ratiosOf(other.times, plain.times))
	}
}

func report(b *testing.B, plainTimes, guardedTimes, ratios []float64) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(quantile(plainTimes, 0.5), "plain-ms")
	b.ReportMetric(quantile(guardedTimes, 0.5), "guarded-ms")
	reportSpread(b, "ratio", ratios)
}

func reportSpread(b *testing.B, unit string, values []float64) {
	b.ReportMetric(quantile(values, 0.5), unit)
	b.ReportMetric(quantile(values, 0.25), unit+"-p25")
	b.ReportMetric(quantile(values, 0.75), unit+"-p75")
}

func ratiosOf(times, base []float64) []float64 {
	ratios := make([]float64, len(times))
	for round := range ratios {
		ratios[round] = times[round] / base[round]
	}
	return ratios
}

// quantile interpolates, so that an even number of rounds favours neither side.
func quantile(values []float64, q float64) float64 {
	sorted, position := slices.Sorted(slices.Values(values)), q*float64(len(values)-1)
	below := int(position)
	above := min(below+1, len(sorted)-1)
	return sorted[below] + (position-float64(below))*(sorted[above]-sorted[below])
}
