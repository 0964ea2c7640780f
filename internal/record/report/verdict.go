package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"sallyport/audit"
)

// A report's Status.
const (
	NeedsReview   = "needs_review"
	Running       = "running"
	Unconfirmed   = "unconfirmed" // a write was let out, and the site's answer is not known
	CutShort      = "cut_short"   // something other than the agent ended the run
	BrowserFailed = "browser_failed"
	NoBrowser     = "no_browser"
	ExpectFailed  = "expect_failed"
	Unsent        = "unsent" // a write with values that the agent typed did not leave
	AgentFailed   = "agent_failed"
	OK            = "ok"
)

// Problem is one reason why a run is not OK.
type Problem struct {
	Status string `json:"status"`
	Text   string `json:"text"`
}

// Succeeded is false if the run's exit status must not be the agent's alone.
func (r *Report) Succeeded() bool {
	return r.Status == OK || r.Status == Unsent && !slices.ContainsFunc(r.Unsent, func(l Lost) bool { return l.Silent })
}

// runFacts is what the record shows of a run's start and end, and of its browsers.
type runFacts struct {
	startedAgent bool // Sallyport started the agent, so the end must hold its exit status
	ended        bool
	lastMessage  string // the last line's message

	browsers, failures      int
	firstFailure, launchErr string
}

func (c *runFacts) add(e audit.Entry) {
	switch e.Type {
	case "run_start":
		c.startedAgent = e.Detail["command"] != nil
	case "run_end":
		c.ended, c.lastMessage = true, short(e.Message)
	case "browser_start": // One that was started ahead has no line until it is taken.
		c.browsers++
	case "browser_end":
		if e.Detail["started"] == false { // The agent was told, and lost no work.
			c.browsers--
			c.launchErr = cmp.Or(c.launchErr, short(e.Message))
		} else if e.Message != "" {
			c.failures++
			c.firstFailure = cmp.Or(c.firstFailure, short(e.Message))
		}
	case "browser_error":
		c.launchErr = cmp.Or(c.launchErr, short(e.Message))
	case "blocked":
		if e.Layer == "sandbox" {
			c.launchErr = cmp.Or(c.launchErr, short(e.Message))
		}
	}
}

// judge gives OK only to a run whose record proves every point below. They are in order of rank:
// first what may have been sent, then how the run ended, then what it left undone.
func (b *builder) judge() {
	require := func(holds bool, status, format string, args ...any) {
		if !holds {
			b.Problems = append(b.Problems, Problem{status, fmt.Sprintf(format, args...)})
		}
	}
	c, over := b.runFacts, b.State != Live
	require(b.Record.Verified && len(b.Review) == 0, NeedsReview, "A person should look at this run.")
	require(over, Running, "The run has not ended, so there is no verdict yet.")
	require(b.Counts.Unconfirmed == 0, Unconfirmed,
		"The site's answer to %s is not known. Check at the site what took effect before you send anything again.", counted(b.Counts.Unconfirmed, "write"))
	if over && b.Record.Verified { // A broken record shows nothing by what it lacks.
		early := b.earlyEnd()
		require(early == "", CutShort, "%s", early)
		require(c.failures == 0, BrowserFailed, "%s failed: %s", counted(c.failures, "browser"), c.firstFailure)
		require(c.browsers > 0 || early != "", NoBrowser, "No browser was started, so nothing that the agent did was judged. %s", b.whyNoBrowser())
	}
	require(Failed(b.Expect) == 0, ExpectFailed, "%s of --expect failed.", counted(Failed(b.Expect), "check"))
	require(len(b.Unsent) == 0, Unsent, "%s with typed values did not leave.", counted(len(b.Unsent), "write"))
	if b.ExitStatus != nil {
		require(*b.ExitStatus == 0, AgentFailed, "The agent exited with %d.", *b.ExitStatus)
	}
	if b.Status = OK; len(b.Problems) > 0 {
		b.Status = b.Problems[0].Status
	}
}

// earlyEnd is "" only if the agent itself ended the run.
func (b *builder) earlyEnd() string {
	switch c := b.runFacts; {
	case b.State != Ended || !c.ended:
		return "Sallyport was killed, or could not close the record. Its last second may be missing, but no write that left."
	case b.Reason != "":
		return strings.TrimSpace(fmt.Sprintf("The run was ended early (%s). %s", b.Reason, c.lastMessage))
	case c.startedAgent && b.ExitStatus == nil, c.browsers == 0 && c.lastMessage != "":
		return strings.TrimSpace("The agent was not seen to finish. " + c.lastMessage)
	}
	return ""
}

// whyNoBrowser is a guess, and only words the verdict.
func (b *builder) whyNoBrowser() string {
	if b.runFacts.launchErr != "" {
		return "A launch failed: " + b.runFacts.launchErr
	}
	own := b.agentRefusals()
	if at := slices.IndexFunc(own, func(r Refusal) bool { return namesBrowser(r.What) }); at >= 0 {
		return fmt.Sprintf("It was refused %s, which looks like a cloud browser or a CDP address of its own. %s", own[at].What, launchAdvice)
	}
	var refused string
	if len(own) > 0 {
		refused = fmt.Sprintf("It was refused %s, and may have given up for that. ", own[0].What)
	}
	switch {
	case !b.runFacts.startedAgent:
		return "Its client asked for none."
	case b.ExitStatus != nil && *b.ExitStatus != 0:
		return refused + "It probably failed before its launch; see its own output."
	}
	return refused + "It may have needed none, or have used a cloud browser, a CDP address of its own, a daemon that was already running, " +
		"or a browser at a path that Sallyport does not cover. " + launchAdvice
}

const launchAdvice = "Have it launch the browser at $CHROME_PATH, or connect to $SALLYPORT_CDP_URL."

func namesBrowser(address string) bool {
	return slices.ContainsFunc([]string{"browser", "chrome", "cdp", "playwright", "steel.dev", "onkernel", "superproxy", ":9222"},
		func(word string) bool { return strings.Contains(address, word) })
}

// agentRefusals are those of the agent's own process, outside its browser.
func (r *Report) agentRefusals() []Refusal {
	return slices.DeleteFunc(slices.Clone(r.Refused), func(group Refusal) bool { return group.Layer != layerAgent })
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
