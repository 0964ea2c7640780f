package supervisor

import (
	"errors"
	"fmt"
	"strings"
	"sync"

	"sallyport/audit"
	"sallyport/internal/run/chromium"
	"sallyport/internal/run/notice"
	"sallyport/policy"
	"sallyport/sandbox/cgroup"
)

// reservedPIDs are kept for the tabs that are open, which start processes as they navigate.
const reservedPIDs = 128

// limitsWarning is given once, however many policies are loaded and reloaded.
var limitsWarning sync.Once

// checkLimits refuses a policy that sets a limit which cannot be enforced, and warns of such a default.
func checkLimits(p *policy.Policy, notices *notice.Printer) error {
	lacks := lackingLimits()
	if lacks == nil {
		return nil
	}
	if keys := unenforceable(p.Limits, lacks); len(keys) > 0 {
		return fmt.Errorf("policy %q sets %s, which cannot be enforced here: %w. %s Or remove that from the policy to run without it",
			p.Name, strings.Join(keys, ", "), lacks.Err, lacks.Remedy)
	}
	limitsWarning.Do(func() { notices.Warn("warning: for the browser, %v", lacks) })
	return nil
}

func lackingLimits() *cgroup.LimitsError {
	_, err := cgroup.CheckLimits()
	lacks, _ := errors.AsType[*cgroup.LimitsError](err) // It has no other error.
	return lacks
}

// unenforceable lists the keys whose promise would be broken.
func unenforceable(l policy.Limits, lacks *cgroup.LimitsError) (keys []string) {
	if l.Set.Memory && lacks.Memory {
		keys = append(keys, "limits.memory")
	}
	if l.Set.CPUs && lacks.CPUs {
		keys = append(keys, "limits.cpus")
	}
	if l.Set.PIDs && lacks.PIDs {
		keys = append(keys, "limits.pids")
	}
	return keys
}

// boxLimits leaves out only defaults, so a box with a set limit that cannot be enforced does not start.
func boxLimits(l policy.Limits) cgroup.Limits {
	limits := cgroup.Limits{Memory: l.Memory, CPUs: l.CPUs, PIDs: l.PIDs}
	if lacks := lackingLimits(); lacks != nil && len(unenforceable(l, lacks)) == 0 {
		return lacks.Without(limits)
	}
	return limits
}

// overLimit words a browser's failure if a limit caused it, and else is nil.
func (r *Run) overLimit(err error) *policy.Decision {
	switch l := r.Policy.Limits; {
	case errors.Is(err, cgroup.ErrOutOfMemory):
		mebibytes := (l.Memory + 1<<20 - 1) >> 20
		return &policy.Decision{
			Reason:  policy.ReasonOutOfMemory,
			Message: fmt.Sprintf("The browser ran out of memory; its limit is %dMiB.", mebibytes),
			Fix:     fmt.Sprintf("limits: {memory: %dMiB}", 2*mebibytes),
		}
	case errors.Is(err, cgroup.ErrOutOfPIDs):
		return &policy.Decision{
			Reason:  policy.ReasonLimit,
			Message: fmt.Sprintf("The browser ran out of processes and threads; limits.pids is %d.", l.PIDs),
			Fix:     morePIDs(l.PIDs),
		}
	}
	return nil
}

func morePIDs(limit int) string { return fmt.Sprintf("limits: {pids: %d}", 2*limit) }

// noRoom refuses a tab while the browser can still do without it. Chromium does not survive a thread that it cannot start.
func (r *Run) noRoom(box *chromium.Browser) func() *policy.Decision {
	return func() *policy.Decision {
		limit, used := r.Policy.Limits.PIDs, box.PIDs()
		if used == 0 || limit-used >= min(limit/4, reservedPIDs) {
			return nil
		}
		return &policy.Decision{
			Reason:  policy.ReasonLimit,
			Message: fmt.Sprintf("The browser has too many processes and threads for another tab; limits.pids is %d. Close a tab, or raise that limit.", limit),
			Fix:     morePIDs(limit),
		}
	}
}

// withFix is for where a refusal has only one text.
func withFix(d *policy.Decision) string {
	return fmt.Sprintf("%s Keep fewer tabs open, or set `%s` in the policy.", d.Message, d.Fix)
}

// lastWords is what the commands that a browser leaves unanswered fail with: "" unless a limit ended it.
func (r *Run) lastWords(box *chromium.Browser) func() string {
	return func() string {
		if d := r.overLimit(box.Exceeded()); d != nil {
			return fmt.Sprintf("Sallyport ended the browser (%s): %s", d.Reason, withFix(d))
		}
		return ""
	}
}

// browserFailed counts a browser's failure, and returns it as the agent and the record are to have it.
// It ends the run if that was for lack of memory, or if the run can have no other browser.
func (r *Run) browserFailed(err error) error {
	d, reason, kind := r.overLimit(err), policy.ReasonBrowserFailed, "browser"
	if d != nil {
		reason, err = d.Reason, errors.New(withFix(d))
	}
	if reason == policy.ReasonOutOfMemory {
		kind = "out_of_memory"
	}
	r.Counters.Crashed(kind)
	if reason == policy.ReasonOutOfMemory || r.mode == "serve" && (d != nil || r.ctx.Err() == nil) {
		r.Halt(audit.Event{Reason: string(reason), Message: err.Error()})
	}
	if d != nil {
		r.refused("sandbox", "the browser", *d)
	}
	return err
}
