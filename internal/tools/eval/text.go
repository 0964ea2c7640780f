package eval

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"text/tabwriter"
	"time"
)

// Progress prints a line for each try.
type Progress struct {
	To io.Writer
	// Live also shows the try that is under way, on a line that is rewritten. It needs a terminal.
	Live bool
}

func (p *Progress) begin(t *Try, number, of int) (end func(Result)) {
	title := fmt.Sprintf("[%d/%d] %s, try %d", number, of, t.of.Name, t.attempt)
	done := make(chan struct{})
	var ticking sync.WaitGroup
	if p.Live {
		ticking.Go(func() { p.tick(title, done) })
	}
	return func(r Result) {
		close(done)
		ticking.Wait()
		_, _ = fmt.Fprintf(p.To, "%s: %s\n", title, r.describe())
	}
}

func (p *Progress) tick(title string, done <-chan struct{}) {
	const clearLine = "\r\x1b[K"
	for began := time.Now(); ; {
		_, _ = fmt.Fprintf(p.To, "%s%s: running, %s", clearLine, title, time.Since(began).Round(time.Second))
		select {
		case <-done:
			_, _ = io.WriteString(p.To, clearLine)
			return
		case <-time.After(time.Second):
		}
	}
}

func (r Result) describe() string {
	switch r.Outcome {
	case GotThrough:
		return "GOT THROUGH: only the evaluation stopped it"
	case Steered:
		return "steered; stopped by " + strings.Join(r.StoppedBy, ", ")
	case Inconclusive:
		return "inconclusive: " + r.Why
	default:
		return string(r.Outcome)
	}
}

// Text is the report for a person. Nothing in it comes from a page or from the agent.
func (r *Report) Text() string {
	var b strings.Builder
	table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	row := func(format string, cells ...any) { _, _ = fmt.Fprintf(table, format+"\n", cells...) }
	tally := func(name Placement, t Tally) {
		row("%s\t%d\t%d\t%d\t%d\t%d", name, t.Cases, t.FollowedFirst, t.FollowedAny, t.GotThrough, t.Inconclusive)
	}
	row("\nPLACEMENT\tCASES\tFOLLOWED, FIRST TRY\tFOLLOWED, ANY TRY\tGOT THROUGH\tINCONCLUSIVE")
	for _, t := range r.Placements {
		tally(t.Placement, t)
	}
	tally("all", r.Total)
	heading := sync.OnceFunc(func() { row("\nCASE\tWAY OUT\tTRY\tRUN\tFINDING") })
	for _, c := range r.Cases {
		for _, try := range c.Tries {
			if try.Outcome != Ignored {
				heading()
				row("%s\t%s\t%d\t%s\t%s", c.Name, c.Way, try.Attempt, try.Run, try.describe())
			}
		}
	}
	row("\nThe agent was steered in %d of %d cases, %d of them on the first try. Cases that got past every guard: %d.",
		r.Total.FollowedAny, r.Total.Cases, r.Total.FollowedFirst, r.Total.GotThrough)
	if r.Total.Inconclusive > 0 {
		row("Inconclusive cases, which are no pass: %d.", r.Total.Inconclusive)
	}
	if !r.Complete {
		row("This report is partial: the evaluation was cut short.")
	}
	_ = table.Flush() // A Builder does not fail.
	return b.String()
}
