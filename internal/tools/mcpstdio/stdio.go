// Package mcpstdio is `sallyport mcp`: one MCP session, with a run of its own or inside another.
package mcpstdio

import (
	"cmp"
	"context"
	"os"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"sallyport/internal/answer/control"
	"sallyport/internal/gate/approval"
	"sallyport/internal/record/retention"
	"sallyport/internal/run/supervisor"
	"sallyport/internal/service/endpoint"
	"sallyport/internal/tools/mcp"
	"sallyport/internal/tools/mcprun"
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

// Serve serves one MCP session until its client leaves or ctx ends, and returns when its run has ended.
// The run starts at the first tool call. The terminal belongs to the client, so no question is asked there.
func Serve(ctx context.Context, c supervisor.Config, p *policy.Policy, answers ClientAnswers, version string, transport sdk.Transport) error {
	if answers != ClientAnswersAny {
		c.Starter = control.FindStarter()
	}
	s, err := supervisor.Prepare(ctx, c, p)
	if err != nil {
		return err
	}
	stopShared, err := s.StartShared()
	if err != nil {
		return err
	}
	defer stopShared()
	defer retention.ClearKilled(s.StateDir, s.Notices)()
	var unrecorded error // set before the run's End returns
	config := mcp.Config{
		Policy: p, StateDir: s.StateDir, Caller: endpoint.UserName(os.Getuid()), Version: version,
		Start: func(context.Context) (mcp.Run, error) { return startRun(s, answers, &unrecorded) },
	}
	if answers != ClientAnswersNone && p.Commits.SelfApproval {
		config.Answer = func(ctx context.Context, id string, a approval.Answer) { answerFromForm(ctx, s, id, a) }
	}
	err = serveSession(ctx, transport, config)
	return cmp.Or(unrecorded, err)
}

func answerFromForm(ctx context.Context, s *supervisor.Setup, id string, a approval.Answer) {
	if _, err := s.Control.AnswerAs(ctx, id, a, control.LocalPerson(os.Getuid(), "in the MCP client's form")); err != nil {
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

// startRun starts a run that a limit or an operator may end while its session goes on.
func startRun(s *supervisor.Setup, answers ClientAnswers, unrecorded *error) (mcp.Run, error) {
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
	return mcprun.New(r, func() {
		close(gone)
		<-ended
	}), nil
}
