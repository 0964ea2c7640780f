package cdpgate

import (
	"fmt"

	"sallyport/cdpgate/wire"
	"sallyport/policy"
)

// Refused is a command whose act, or the write that followed it, was refused.
type Refused struct {
	Command  *Command
	Decision policy.Decision
}

// UnreadableParams refuses a command whose parameters cannot be decoded.
var UnreadableParams = Refusal(policy.ReasonCDPMethod,
	"The command's parameters do not have the types that the protocol gives them.", "Correct the parameters.")

// Refusal makes a decision that refuses.
func Refusal(reason policy.Reason, message, fix string) policy.Decision {
	return policy.Decision{Reason: reason, Message: message, Fix: fix}
}

// Explain words a refusal for a client.
func Explain(d policy.Decision) string {
	return fmt.Sprintf("Sallyport refused this (%s): %s %s", d.Reason, d.Message, d.Fix)
}

// Reply answers in the browser's place.
func (cmd *Command) Reply(result any) {
	cmd.answer(wire.Reply(cmd.message.ID, cmd.message.Session, result))
}

// Succeed answers with an empty result.
func (cmd *Command) Succeed() { cmd.Reply(wire.Object{}) }

// Fail answers with an error.
func (cmd *Command) Fail(failure *wire.Error) {
	cmd.answer(wire.Failed(cmd.message.ID, cmd.message.Session, failure))
}

// OnAnswer calls f once the command has been answered, in whatever way.
func (cmd *Command) OnAnswer(f func()) { cmd.onAnswer = append(cmd.onAnswer, f) }

func (cmd *Command) answer(message []byte) {
	if !cmd.peer.IsPerson() {
		cmd.peer.unanswered.Add(-1)
		cmd.peer.send(message)
	}
	for _, f := range cmd.onAnswer {
		f()
	}
}

// Refuse records a refusal, and tells the client why.
func (cmd *Command) Refuse(d policy.Decision) { cmd.refuseAt("", d) }

// refuseAt is Refuse for a command that led to url.
func (cmd *Command) refuseAt(url string, d policy.Decision) {
	g := cmd.peer.gate
	d = g.Hooks.RefusedCall(cmd, d)
	g.Arbiter.Refuse(cmd.Attempt(url), d)
	cmd.Fail(&wire.Error{Code: wire.CodeServer, Message: Explain(d)})
}

// RefuseAct answers a command whose act was refused. The refusal is already recorded.
func (cmd *Command) RefuseAct(d policy.Decision) {
	hooks := &cmd.peer.gate.Hooks
	hooks.Refused.notify(Refused{cmd, d})
	hooks.TellRefusal(cmd, Explain(d))
}

// Note records the command.
func (cmd *Command) Note(message string) { cmd.peer.gate.Arbiter.Note(cmd.Attempt(""), message) }

// Attempt describes the command for the record. url is where it led, if anywhere.
func (cmd *Command) Attempt(url string) Attempt {
	return Attempt{What: cmd.Method(), URL: url, Page: cmd.session.Info().URL}
}
