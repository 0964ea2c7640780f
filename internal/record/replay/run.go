package replay

import (
	"cmp"
	"fmt"

	"sallyport/audit"
	"sallyport/internal/record/report"
)

// runEvent takes the lines about the run itself. A type that it does not know is left to `audit show`.
func (b *builder) runEvent(e audit.Entry) {
	by := cmp.Or(label(detail(e, "by")), "Someone")
	operated := func(what string) {
		b.keep(classDecision, e, Step{Kind: kindOperator, Actor: byPerson, Title: by + " " + what})
	}
	noted := func(c class, title, message string) {
		b.keep(c, e, Step{Kind: kindRun, Actor: bySallyport, Title: title, Message: message})
	}
	switch e.Type {
	case "run_start":
		b.start(e)
		noted(classDecision, "The run started", started(e))
	case "run_end":
		b.Ended, b.Reason = e.Time, label(e.Reason)
		title := "The run ended"
		if e.Detail["exit_status"] != nil {
			title += fmt.Sprintf(", and the agent exited with %d", number(e, "exit_status"))
		}
		noted(classDecision, title, e.Message)
	case "pause":
		b.paused = true
		operated("paused the run")
	case "resume":
		b.paused = false
		operated("resumed the run")
	case "stop":
		b.stopping = true
		operated("stopped the run")
	case "takeover":
		b.takenOver, b.latest, b.unseen = true, nil, nil
		operated("took over from the agent")
	case "handback":
		b.takenOver, b.latest, b.unseen = false, nil, nil
		operated("handed back to the agent")
	case "standing_end":
		b.keep(classDecision, e, Step{Kind: kindOperator, Actor: byPerson, Title: report.StandingEnd(e)})
	case "secret_used":
		noted(classDecision, "The stored sign-in "+quoted(label(detail(e, "name")))+" was used", "")
	case "breaker":
		if e.Detail["armed"] == true {
			noted(classDecision, "The exfiltration guard became active", "From here on, more of what could carry data out needs an approval.")
		}
	case "needs_review":
		noted(classWrite, "The run needs review", e.Message)
	case "note":
		noted(classWrite, "A note from "+by, e.Message)
	case "flow":
		noted(classAction, "A remembered flow", e.Message)
	case "reload":
		noted(classDecision, "The policy was reloaded", e.Message)
	case "lost":
		noted(classDecision, counted(number(e, "events"), "event")+" could not be recorded here", "")
	case "picture_missing":
		noted(classDecision, "Pictures are missing from here on", e.Message)
	case "browser_error":
		noted(classNoise, "A browser did not start", e.Message)
	case "browser_end":
		if e.Message != "" {
			noted(classNoise, "A browser ended", e.Message)
		}
	}
}

func (b *builder) start(e audit.Entry) {
	b.Started, b.Policy, b.StartedBy = e.Time, label(detail(e, "policy")), label(detail(e, "started_by"))
	if b.Mode = label(detail(e, "commits")); e.Detail["read_only"] == true {
		b.Mode = "read_only"
	} else if b.Mode == "refuse" {
		b.Mode = "dry_run"
	}
}

func started(e audit.Entry) string {
	if command := detail(e, "command"); command != "" {
		return "The agent's command: " + command
	}
	return ""
}

func (b *builder) state(live bool) string {
	switch {
	case !b.Ended.IsZero():
		return "ended"
	case !live:
		return "unfinished"
	case b.stopping:
		return "stopping"
	case b.takenOver:
		return "taken_over"
	case b.paused:
		return "paused"
	}
	return "running"
}
