package supervisor

import (
	"cmp"
	"context"
	"os"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"sallyport/internal/answer/control"
	"sallyport/internal/gate/approval"
	"sallyport/internal/record/retention"
	"sallyport/internal/service/endpoint"
	"sallyport/internal/tools/mcp"
	"sallyport/policy"
)

// ClientAnswers says by which means the client of `sallyport mcp` may approve.
type ClientAnswers string

// The values of ClientAnswers.
const (
	ClientAnswersForm ClientAnswers = "form" // it passes on its user's answer to an elicitation
	ClientAnswersNone ClientAnswers = "none"
	ClientAnswersAny  ClientAnswers = "any" // also by command, and with a console link
)

// ServeMCP serves one MCP session until its client leaves or ctx ends, and returns when its run has ended.
// The run starts at the first tool call. The terminal belongs to the client, so no question is asked there.
func ServeMCP(ctx context.Context, c Config, p *policy.Policy, answers ClientAnswers, version string, transport sdk.Transport) error {
	if answers != ClientAnswersAny {
		c.starter = control.FindStarter()
	}
	s, err := Prepare(ctx, c, p)
	if err != nil {
		return err
	}
	closeControl, err := s.openControl()
	if err != nil {
		return err
	}
	defer closeControl()
	defer keepMemoryLow()()
	defer retention.ClearKilled(s.StateDir, s.Notices)()
	var unrecorded error // set before the run's End returns
	config := mcp.Config{
		Policy: p, StateDir: s.StateDir, Caller: endpoint.UserName(os.Getuid()), Version: version,
		Start: func(context.Context) (mcp.Run, error) { return s.startToolRun(answers, &unrecorded) },
	}
	if answers != ClientAnswersNone && p.Commits.SelfApproval {
		config.Answer = s.answerFromForm
	}
	err = serveSession(ctx, transport, config)
	return cmp.Or(unrecorded, err)
}

func (s *Setup) answerFromForm(ctx context.Context, id string, a approval.Answer) {
	if _, err := s.control.AnswerAs(ctx, id, a, control.LocalPerson(os.Getuid(), "in the MCP client's form")); err != nil {
		s.Notices.Warn("the form's answer to question %s was not taken: %v", id, err)
	}
}

// serveSession returns when the client has left or ctx has ended, and the session's run with it.
func serveSession(ctx context.Context, transport sdk.Transport, c mcp.Config) error {
	server, closeRun := mcp.NewServer(c)
	session, err := server.Connect(ctx, transport, nil)
	if err != nil {
		return err
	}
	left := make(chan error, 1)
	go func() { left <- session.Wait() }()
	select {
	case <-ctx.Done():
	case err = <-left:
	}
	closeRun()
	return err
}

// startToolRun starts a run that a limit or an operator may end while its session goes on.
func (s *Setup) startToolRun(answers ClientAnswers, unrecorded *error) (mcp.Run, error) {
	r, err := s.StartRun(map[string]any{"mode": "mcp", "client_answers": string(answers)})
	if err != nil {
		return nil, err
	}
	r.Notices.Say("run %s, policy %q", r.ID, r.Policy.Name)
	gone, ended := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		last := r.Await(gone)
		r.SayCutShort(last)
		*unrecorded = r.End(last)
		r.PrintReport()
	}()
	return r.forTools(func() {
		close(gone)
		<-ended
	}), nil
}
