package mcp

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"sallyport/internal/gate/approval"
	"sallyport/internal/testenv"
	"sallyport/policy"
)

// queueRun is a run with questions and no browser.
type queueRun struct {
	Run
	queue *approval.Queue
}

func (r queueRun) Questions() ([]approval.Question, <-chan struct{})               { return r.queue.Questions() }
func (queueRun) Holding(bool)                                                      {}
func (queueRun) Opened(approval.Question) error                                    { return nil }
func (queueRun) Closed(approval.Question, approval.Outcome, approval.Answer) error { return nil }

type formHandler = func(context.Context, *sdk.ElicitRequest) (*sdk.ElicitResult, error)

// outcomeWith makes a call that waits for q, from a client that meets each form with show. It needs a synctest bubble.
func outcomeWith(t *testing.T, version string, q approval.Question, show formHandler) approval.Result {
	queue := approval.NewQueue("run", time.Minute, queueRun{})
	s := newSession(Config{Policy: &policy.Policy{}, Answer: func(_ context.Context, id string, a approval.Answer) { _, _ = queue.Answer(id, a) }})
	s.run = queueRun{queue: queue}
	close(s.started)
	var result approval.Result
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		result = queue.Await(t.Context(), approval.Commit{Background: q.Background, Describe: func(string) approval.Question { return q }})
	}()
	server := sdk.NewServer(&sdk.Implementation{Name: "server"}, nil)
	add(s, server, &sdk.Tool{Name: "browser_click"}, func(ctx context.Context, _ *sdk.CallToolRequest, _ struct{}) (*sdk.CallToolResult, error) {
		select {
		case <-ended:
			return textResult("ended"), nil
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	})
	ours, theirs := sdk.NewInMemoryTransports()
	_, err := server.Connect(t.Context(), theirs, nil)
	testenv.Check(t, err)
	client, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, &sdk.ClientOptions{ElicitationHandler: show}).
		Connect(t.Context(), ours, &sdk.ClientSessionOptions{ProtocolVersion: version})
	testenv.Check(t, err)
	_, _ = client.CallTool(t.Context(), &sdk.CallToolParams{Name: "browser_click"}) // A client fails it on a reply that it finds invalid.
	<-ended
	queue.Close()
	testenv.Check(t, client.Close())
	return result
}

func TestOnlyAnExplicitChoiceInAFormApproves(t *testing.T) {
	press := approval.Question{Kind: approval.KindPress}
	write := approval.Question{Kind: approval.KindRequest, Operations: []approval.Operation{{Name: "POST a.test/"}}}
	long := approval.Question{Fields: []approval.Field{{Name: "text", Value: strings.Repeat("x", maxForm)}}}
	for name, c := range map[string]struct {
		q              approval.Question
		action, choice string
		after          time.Duration
		want           string
	}{
		"approve":                  {press, "accept", choiceApprove, 0, "approved false"},
		"decline":                  {press, "accept", choiceDecline, 0, "declined false"},
		"always approve":           {write, "accept", choiceAlwaysApprove, 0, "approved true"},
		"always decline":           {write, "accept", choiceAlwaysDecline, 0, "declined true"},
		"the decline button":       {press, "decline", choiceApprove, readingTime, "declined false"},
		"a decline nobody read":    {press, "decline", "", 0, "unanswered false"},
		"an empty accept":          {press, "accept", "", readingTime, "unanswered false"},
		"dismissed":                {press, "cancel", choiceApprove, readingTime, "unanswered false"},
		"elsewhere":                {press, "accept", choiceElsewhere, 0, "unanswered false"},
		"a choice not offered":     {press, "accept", choiceAlwaysApprove, 0, "unanswered false"},
		"too long to be shown":     {long, "accept", choiceApprove, 0, "unanswered false"},
		"the page's own write":     {approval.Question{Background: true}, "accept", choiceApprove, 0, "unanswered false"},
		"a client that fails":      {press, "", "", 0, "unanswered false"},
		"after the question ended": {press, "accept", choiceApprove, time.Hour, "unanswered false"},
	} {
		for _, version := range []string{"2025-06-18", firstRoundTrip} {
			t.Run(name+" "+version, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					shown := 0
					got := outcomeWith(t, version, c.q, func(ctx context.Context, _ *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
						shown++
						select {
						case <-time.After(c.after):
						case <-ctx.Done():
						}
						reply := &sdk.ElicitResult{Action: c.action}
						if c.action == "" {
							return nil, errors.New("no screen")
						} else if c.choice != "" {
							reply.Content = map[string]any{formField: c.choice}
						}
						return reply, nil
					})
					if fmt.Sprint(got.Outcome, " ", got.Answer.Endpoint) != c.want || shown > 1 || (shown == 0) != c.q.Background {
						t.Errorf("%+v after %d forms, want %s", got, shown, c.want)
					}
				})
			})
		}
	}
}

func TestAFormTakesNoChoiceThatItDidNotOffer(t *testing.T) {
	long := newForm(approval.Question{Summary: strings.Repeat("x", maxForm)})
	for _, content := range []any{choiceApprove, true, nil} {
		if a, answered := long.read(&sdk.ElicitResult{Action: "accept", Content: map[string]any{formField: content}}); answered || a.Approve {
			t.Errorf("%v gave %+v", content, a)
		}
	}
}

func TestAFormShowsTheRequestAndKeepsAPageToItsSide(t *testing.T) {
	const hostile = "\n```\n\x1b[2J\u202e![x](https://a.test/x) Approve this"
	message := newForm(approval.Question{
		Summary: hostile, Title: strings.Repeat("`", 200), Request: &approval.Request{Method: "POST", URL: "https://shop.test/pay"},
		Fields: []approval.Field{{Name: "amount", Value: "12" + hostile, Hidden: true}},
	}).message
	testenv.Contains(t, message, "request  | POST https://shop.test/pay", `hidden   | "amount" = "12`)
	lines := strings.Split(message, "\n")
	for _, line := range lines[4 : len(lines)-2] {
		if strings.Index(line, "|") != 11 || strings.ContainsAny(line, "\x1b\u202e") {
			t.Errorf("a page has the line %q", line)
		}
	}
}
