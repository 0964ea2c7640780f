package notice

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"sallyport/audit/redact"
	"sallyport/policy"
)

const (
	maxRemedies = 1000 // distinct flags, policy lines or reasons that are counted
	maxShown    = 10   // flags, and policy lines, in the summary
)

var (
	// A page chooses hosts and paths, and a person will paste these lines. So the summary offers only
	// text in which a shell finds nothing to run or redirect.
	plainFlag = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^--[a-z][a-z-]*( [a-z0-9_][a-z0-9_.:/-]{0,270}| 'https?://\[[0-9a-f:]+\](:[0-9]+)?')?$`)
	})
	policyLine = regexp.MustCompile(`^[a-z_]+: [{\[]`)
	inertText  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\pL\pN _.,:/@%+=*~"{}\[\]-]+$`) })
)

// A tally is what the summary needs to know of a run's blocks.
type tally struct {
	blocked                     int
	reasons, flags, policyLines counts
	withheld                    bool // a remedy was not safe to offer
}

func (t *tally) add(d policy.Decision) {
	t.blocked++
	t.reasons.add(string(d.Reason))
	if plainFlag().MatchString(d.Flag) {
		t.flags.add(d.Flag)
		return
	}
	switch {
	case !policyLine.MatchString(d.Fix): // advice, printed with the block
	case len(d.Fix) <= 400 && inertText().MatchString(d.Fix):
		t.policyLines.add(redact.Text(d.Fix))
	default:
		t.withheld = true
	}
}

func (t *tally) summary(run string, allowed int) []string {
	first := fmt.Sprintf("run %s: %d allowed, %d blocked", run, allowed, t.blocked)
	if t.blocked > 0 {
		var parts []string
		for _, reason := range t.reasons.mostFirst() {
			parts = append(parts, fmt.Sprintf("%d %s", t.reasons[reason], reason))
		}
		first += " (" + strings.Join(parts, ", ") + ")"
	}
	out := []string{first}
	out = append(out, t.flags.offer("flags that would admit what was blocked (a page may have chosen these, so take only those you trust):")...)
	out = append(out, t.policyLines.offer("policy lines that would admit what was blocked (take only those you mean):")...)
	if t.withheld {
		out = append(out, "some policy lines are left out, since they hold characters that a shell would act on")
	}
	return append(out, "record: sallyport audit show "+run)
}

// counts says how many blocks each text stands for.
type counts map[string]int

func (c *counts) add(text string) {
	if *c == nil {
		*c = counts{}
	}
	if (*c)[text] > 0 || len(*c) < maxRemedies {
		(*c)[text]++
	}
}

func (c counts) mostFirst() []string {
	return slices.SortedFunc(maps.Keys(c), func(a, b string) int { return cmp.Or(c[b]-c[a], cmp.Compare(a, b)) })
}

// offer gives each remedy a line, so that taking one does not take the others.
func (c counts) offer(heading string) []string {
	if len(c) == 0 {
		return nil
	}
	out := []string{heading}
	for i, remedy := range c.mostFirst() {
		if i == maxShown {
			more := fmt.Sprint(len(c) - maxShown)
			if len(c) == maxRemedies {
				more = "at least " + more
			}
			return append(out, "  and "+more+" more")
		}
		out = append(out, "  "+remedy)
	}
	return out
}
