package arbiter

import (
	"context"
	"io"
	"net/http"

	"sallyport/internal/gate/approval"
	"sallyport/internal/gate/pagestate"
	"sallyport/internal/gate/payload"
	"sallyport/policy"
	"sallyport/proxy"
	"sallyport/proxy/hook"
)

// outgoing is a request on its way through the stages, with what they have learnt of it.
type outgoing struct {
	*proxy.Request
	Grounds
	arbiter *Arbiter
	judged  policy.Decision    // what the policy says
	pressed bool               // a press makes it a write, whatever its method
	from    *pagestate.Mention // nil until it is needed
	write   *write             // nil until it is decoded
	hops    int                // how often it has been repeated
	secret  *approvedSecret    // that goes into it
	copied  *Request
}

// Grounds say who decided a request, if the policy did not.
type Grounds struct {
	Question string
	Unshown  bool   // that question did not show it: its answer stood
	Settled  string // an earlier question that showed it, and that a standing answer settled
	ByHand   bool   // it is the sign-in of a person who has taken over
}

func (g *Grounds) answeredBy(result approval.Result) {
	if g.Question != result.ID && !g.Unshown {
		g.Settled = g.Question
	}
	g.Question, g.Unshown = result.ID, result.ID != "" && result.ID == result.Answer.Standing
}

// Answered is true if a person had a say in it.
func (g Grounds) Answered() bool { return g.Question != "" || g.ByHand }

func (r *outgoing) needsPerson() bool {
	return r.judged.Verdict == policy.Ask || r.judged.Reason == policy.ReasonDryRun
}

// facts is the request with what only the arbiter knows of it.
func (r *outgoing) facts() policy.Request {
	facts := r.Request.Request
	facts.Pressed, facts.Typed = r.pressed, r.arbiter.config.IsTyped
	return facts
}

func (r *outgoing) decode(ctx context.Context) *Refusal {
	if r.write != nil {
		return nil
	}
	facts := r.facts()
	var err error
	if facts.Content, err = r.Decode(ctx); err != nil {
		return TooLargeToHold(err)
	}
	r.write = newWrite(facts, r.judged)
	return nil
}

func (r *outgoing) sender(ctx context.Context) *pagestate.Mention {
	if r.from == nil {
		r.from = r.arbiter.config.Senders.Find(context.WithoutCancel(ctx), r.Method, r.URL.String(), policy.Navigates(r.Header))
	}
	if r.FromAgent { // A tab may mention it too: route.fetch() sends a page's request.
		r.from.ByAgent, r.from.Script = true, r.from.Script || r.from.Tab == nil
	}
	return r.from
}

// settleSender lets the request's tab go on. A write that needed no question does not wait to hear which tab that is.
func (r *outgoing) settleSender() {
	if r.from != nil {
		r.from.Settle()
	} else if (!policy.Reads(r.Method) || r.write != nil) && r.hops == 0 { // The browser does not mention a repeat.
		later := &outgoing{Request: r.Request, arbiter: r.arbiter}
		go func() { later.sender(context.Background()).Settle() }()
	}
}

// Request is what a guard and the journal get of a request. It is a copy, so no change to it is judged or sent.
// All hooks get the same one for one request.
type Request struct {
	policy.Request
	Grounds
	ID uint64
	// These are as in a proxy.Request.
	FromAgent, Backlog, SavedLogin bool
	UnknownCookies                 int

	Judged    policy.Decision    // what the policy says
	From      *pagestate.Mention // nil until somebody has asked for the Sender
	Decoded   *Decoded           // nil until it is decoded for a decision
	HasSecret bool               // a stored credential goes into it

	original *outgoing
}

func (r *outgoing) copy() *Request {
	if r.copied == nil {
		facts := r.facts()
		facts.URL, facts.Header, facts.Body = new(*r.URL), r.Header.Clone(), nil
		if facts.Content != nil {
			facts.Content = facts.Content.Clone()
		}
		r.copied = &Request{
			Request: facts, ID: r.ID, original: r,
			FromAgent: r.FromAgent, Backlog: r.Backlog, SavedLogin: r.SavedLogin, UnknownCookies: r.UnknownCookies,
		}
	}
	c := r.copied
	c.Grounds, c.Judged, c.Pressed, c.From, c.HasSecret = r.Grounds, r.judged, r.pressed, r.from, r.secret != nil
	if r.write != nil && c.Decoded == nil {
		c.Decoded = &Decoded{r.write.Clone(), cloneOperations(r.write.RuleOperations)}
	}
	return c
}

// Sender waits a moment for the browser to say where the request came from.
func (r *Request) Sender(ctx context.Context) *pagestate.Mention {
	r.From = r.original.sender(ctx)
	return r.From
}

// Decode sets Decoded, which also puts the request's operations into the record.
func (r *Request) Decode(ctx context.Context) *Refusal {
	defer r.original.copy()
	return r.original.decode(ctx)
}

// Peek decodes the request, and leaves no trace of that.
func (r *Request) Peek(ctx context.Context) (*payload.Payload, error) {
	content, err := r.original.Decode(ctx)
	if err != nil {
		return nil, err
	}
	return content.Clone(), nil
}

// Spool takes in the whole body. A hook must call it before it waits.
func (r *Request) Spool() (*io.SectionReader, error) { return r.original.Spool() }

// BodyAtHand is true if Spool would not wait.
func (r *Request) BodyAtHand() bool { return r.original.BodyAtHand() }

// OnAnswer calls do when an allowed request has the head of its response, or nil if it gets none.
func (r *Request) OnAnswer(do func(*http.Response)) { r.original.OnAnswer(do) }

// ScrubReply has a password taken out of what the host answers.
func (r *Request) ScrubReply(s hook.Scrubber) { r.original.ScrubReply(s) }

// KeepPage makes a refusal leave the tab's page standing, with what was typed into it.
func (r *Request) KeepPage() { r.original.KeepPage() }

// InBackground makes a refusal say that the write seems to be the page's own.
func (r *Request) InBackground() { r.original.InBackground() }
