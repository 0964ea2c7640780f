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

// conclude turns the end of a wait into the decision on what asked. Only an approval allows.
func (a *Arbiter) conclude(asked policy.Decision, r approval.Result) policy.Decision {
	d := policy.Decision{Rule: asked.Rule, Write: true}
	refuse := func(reason policy.Reason, message, fix string) policy.Decision {
		d.Reason, d.Message, d.Fix = reason, message, fix
		return d
	}
	switch r.Outcome {
	case approval.Approved:
		d.Verdict = policy.Allow
		return d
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
		return refuse(notRecorded.Reason, notRecorded.Message, notRecorded.Fix)
	case approval.Unanswered:
		return refuse(policy.ReasonUnanswered, fmt.Sprintf("Nobody approved this within %s, and nothing was sent.", a.Policy.Commits.Timeout),
			"Have a person ready to answer, or raise commits.timeout.")
	default:
		return refuse(policy.ReasonUnanswered, "It was given up before anybody answered, and nothing was sent.",
			"Keep the page open until the question is answered.")
	}
}
