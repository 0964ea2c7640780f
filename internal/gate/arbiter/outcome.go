package arbiter

import (
	"fmt"
	"strings"

	"sallyport/internal/gate/approval"
	"sallyport/internal/text/plaintext"
	"sallyport/policy"
)

const maxNote = 300 // runes of a person's note that the agent is told

const repeatOnceApproved = "Do exactly the same again once it is approved."

// StillOpen is true for a refusal that only tells the agent to wait for a question's answer.
func StillOpen(d policy.Decision) bool { return strings.HasPrefix(d.Fix, repeatOnceApproved) }

// conclude turns the end of a wait into the decision on a write that a rule, or none, asked about. Only an approval allows.
func (a *Arbiter) conclude(rule string, r approval.Result) policy.Decision {
	if r.Outcome == approval.Approved {
		return *allowWrite(rule)
	}
	refusal := NotApproved(a.config.Policy, r)
	refusal.Rule = rule
	return refusal.Decision()
}

// NotApproved explains a wait that ended in anything but an approval.
func NotApproved(p *policy.Policy, r approval.Result) Refusal {
	refuse := func(reason policy.Reason, message, fix string) Refusal {
		return Refusal{Reason: reason, Message: message, Fix: fix, Write: true}
	}
	switch r.Outcome {
	case approval.Joined:
		return refuse(policy.ReasonDuplicateWrite, "An identical request was approved and sent once.", "Do not send it again.")
	case approval.Kept:
		return refuse(policy.ReasonUnanswered, "A person approved this, but the page had given up on it, so it was never sent.",
			"Do exactly the same again: the approval covers that.")
	case approval.Declined:
		message := "A person declined this, and nothing was sent."
		if r.Answer.By == approval.Reviewer {
			message = "The policy's reviewer declined this, and nothing was sent."
		}
		if r.Answer.Note != "" {
			message += " Their note: " + plaintext.Line(r.Answer.Note, maxNote)
		}
		return refuse(policy.ReasonDeclined, message, "Do not try it another way; report that it was declined.")
	case approval.StillOpen:
		return refuse(policy.ReasonUnanswered, fmt.Sprintf("This waits for a person's approval (question %s), and nothing was sent.", r.ID),
			repeatOnceApproved)
	case approval.Voided:
		return refuse(policy.ReasonPageChanged, "The page changed after the question was asked, so the approval is void and nothing was sent.",
			"Look at the page again before you retry.")
	case approval.Full:
		return refuse(policy.ReasonLimit, "Too many questions are already open in this run.", "Answer some of them.")
	case approval.Unwritten:
		unwritten := NotRecorded()
		return refuse(unwritten.Reason, unwritten.Message, unwritten.Fix)
	case approval.Unanswered:
		return refuse(policy.ReasonUnanswered, fmt.Sprintf("Nobody approved this within %s, and nothing was sent.", p.Commits.Timeout),
			"Have a person ready to answer, or raise commits.timeout.")
	default:
		return refuse(policy.ReasonUnanswered, "It was given up before anybody answered, and nothing was sent.",
			"Keep the page open until the question is answered.")
	}
}
