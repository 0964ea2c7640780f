package mcp

import (
	"context"
	"fmt"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"sallyport/audit"
	"sallyport/internal/tools/drive"
	"sallyport/internal/tools/flow"
	"sallyport/policy"
)

type goalArgument struct {
	Goal string `json:"goal" jsonschema:"The task in the user's words, with the values that matter. Use the same words each time"`
}

func (s *session) addFlows(server *sdk.Server) {
	if !s.offers("browser_replay") && !s.offers("browser_remember") {
		return
	}
	start := s.config.Start
	s.config.Start = func(ctx context.Context) (Run, error) {
		run, err := start(ctx)
		if err != nil {
			return nil, err
		}
		return &recordedRun{Run: run}, nil
	}
	add(s, server, &sdk.Tool{
		Name: "browser_replay", Title: "Replay a remembered flow",
		Annotations: &sdk.ToolAnnotations{DestructiveHint: new(true), OpenWorldHint: new(true)},
		Description: "Call this before the first step of a task. If steps are remembered for the same goal and page, it makes them all " +
			"and returns what it typed, with the new outline: check the values before you submit. If none are, do the task and " +
			"call browser_remember. If the call times out, make exactly the same call again.",
	}, s.forGoal(s.replayFlow))
	add(s, server, &sdk.Tool{
		Name: "browser_remember", Title: "Remember the steps that worked",
		Annotations: &sdk.ToolAnnotations{DestructiveHint: new(false), OpenWorldHint: new(false)},
		Description: "Keep the steps that worked since browser_replay was called for this goal, or else since the last browser_open. " +
			"They end before the first that signed in, typed a secret or asked a person.",
	}, s.forGoal(s.rememberFlow))
}

// flowCall is one call of a flow tool, in its turn.
type flowCall struct {
	*recordedRun
	req     *sdk.CallToolRequest
	browser *drive.Browser
	store   flow.Store
	key     flow.Key // without its page
}

func (s *session) forGoal(do func(context.Context, flowCall) (*sdk.CallToolResult, error)) func(context.Context, *sdk.CallToolRequest, goalArgument) (*sdk.CallToolResult, error) {
	return func(ctx context.Context, req *sdk.CallToolRequest, in goalArgument) (*sdk.CallToolResult, error) {
		goal, err := flow.ParseGoal(in.Goal)
		if err != nil {
			return nil, err
		}
		return s.call(ctx, req, func(ctx context.Context, b *drive.Browser) (*sdk.CallToolResult, error) {
			return do(ctx, flowCall{
				recordedRun: s.run.(*recordedRun), req: req, browser: b, store: flow.Store{StateDir: s.config.StateDir},
				key: flow.Key{Policy: s.config.Policy.Name, Caller: s.config.Caller, Goal: goal},
			})
		})
	}
}

func (s *session) rememberFlow(ctx context.Context, c flowCall) (*sdk.CallToolResult, error) {
	c.stop("")
	recording := c.sinceOpen
	if c.sinceReplay != nil && (c.goal == c.key.Goal || recording == nil) {
		recording = c.sinceReplay
	}
	var f flow.Flow
	if c.key.Page, f = recording.Flow(); len(f.Steps) == 0 {
		why := "no step has worked since the goal began"
		if f.End != "" {
			why = "the flow would begin with " + f.End.Step()
		}
		return textResult("Nothing was remembered: " + why + ". A flow starts where browser_replay is called."), s.noteFlow("", "empty", "Nothing to remember")
	}
	id, err := c.store.ID(c.key)
	if err != nil {
		return nil, storeFailed(err)
	}
	if err := s.noteFlow(id, "remember", "Remembering %d step(s)", len(f.Steps)); err != nil {
		return nil, err
	}
	if _, err := c.store.Save(c.key, f, time.Now()); err != nil {
		return nil, storeFailed(err)
	}
	// The next goal begins here. The references of the last outline must stay, so the page is not read again.
	c.sinceOpen, c.sinceReplay = nil, nil
	if place, err := c.browser.Where(ctx); err == nil && c.browser.Last() != nil {
		c.sinceOpen = flow.Record(pageOf(place, c.browser.Last()))
	}
	return textResult(fmt.Sprintf("Remembered %d step(s).%s To replay them, call browser_replay with the same goal at this address:\n%s",
		len(f.Steps), ending(f), untrusted(quoted(c.key.Page, maxAddress)))), nil
}

func ending(f flow.Flow) string {
	if f.End == "" {
		return ""
	}
	return " The flow ends before " + f.End.Step() + ", which is never remembered."
}

func storeFailed(err error) error {
	return refusal(policy.ReasonNotRecorded, "The remembered flows cannot be used: %v. Do the task step by step, and tell the user.", err)
}

// noteFlow is given no goal and no typed text.
func (s *session) noteFlow(id, action, format string, args ...any) error {
	detail := map[string]any{"action": action}
	if id != "" {
		detail["flow"] = id
	}
	return s.note(audit.Event{Type: "flow", Message: fmt.Sprintf(format, args...), Detail: detail})
}
