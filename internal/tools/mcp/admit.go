package mcp

import (
	"context"
	"errors"
	"slices"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"sallyport/internal/text/plaintext"
	"sallyport/internal/tools/drive"
	"sallyport/policy"
	"sallyport/policy/policyfile"
)

const maxArguments = 1 << 20 // bytes in one call //limit:tool-arguments

// readerTools are those that give no input to a page.
var readerTools = []string{"browser_open", "browser_read", "browser_look", "browser_handoff"}

// offers says whether this session has a tool.
func (s *session) offers(name string) bool {
	m := s.config.Policy.MCP
	switch {
	case !m.Offers(name), s.config.Reader && !slices.Contains(readerTools, name):
		return false
	case name == "browser_look":
		return m.Pictures
	case name == "browser_remember", name == "browser_replay":
		return m.Flows
	default:
		return slices.Contains(policyfile.MCPTools(), name)
	}
}

// admit stands before every tool, and sees that each tool error has a reason.
func (s *session) admit(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
		call, ok := req.(*sdk.CallToolRequest)
		if !ok || call.Params == nil || !slices.Contains(policyfile.MCPTools(), call.Params.Name) {
			return next(ctx, method, req)
		}
		if err := s.admits(call.Params); err != nil {
			return s.refuseCall(call, err), nil
		}
		result, err := next(ctx, method, req)
		if r, ok := result.(*sdk.CallToolResult); ok && r != nil && r.GetError() != nil {
			return s.refuseCall(call, orReason(r.GetError(), policy.ReasonBadRequest, "Correct the arguments and call again.")), nil
		}
		return result, err
	}
}

func (s *session) admits(call *sdk.CallToolParamsRaw) error {
	if s.config.Admit != nil {
		if err := s.config.Admit(); err != nil {
			return orReason(err, policy.ReasonNotAdmitted, "Tell the user.")
		}
	}
	switch {
	case !s.offers(call.Name):
		return refusal(policy.ReasonToolNotOffered, "The policy or the token does not offer %s. Use the tools that are listed, or tell the user.", call.Name)
	case len(call.Arguments) > maxArguments:
		return refusal(policy.ReasonLimit, "The arguments of a call may have at most 1 MiB. Send less.")
	}
	return nil
}

// refuseCall answers a call that never reached the browser. It starts no run just to record that.
func (s *session) refuseCall(call *sdk.CallToolRequest, err error) *sdk.CallToolResult {
	s.noteRefusal(call, err)
	return refused(err)
}

// orReason is for an error that came before any page was touched. It gives one that has no reason one, and what to do next.
func orReason(err error, reason policy.Reason, next string) error {
	if p, ok := errors.AsType[problem](err); ok {
		return p
	} else if r, ok := errors.AsType[*drive.Refusal](err); ok {
		return refusal(r.Reason, "%s", r.Message)
	}
	return refusal(reason, "%s. %s", plaintext.Line(err.Error(), maxMessage), next)
}
