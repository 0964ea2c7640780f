package mcp

import (
	"encoding/json"
	"regexp"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"sallyport/audit"
	"sallyport/policy"
)

var plainReference = regexp.MustCompile(`^[a-z]\d{1,9}$`)

// noteCall comes before the call, so that nothing is done unrecorded. Of the arguments it keeps
// only the reference: the others may hold typed text, and the gates record where the browser goes.
func (s *session) noteCall(req *sdk.CallToolRequest) error {
	detail := map[string]any{"tool": req.Params.Name}
	var arguments refArgument
	if json.Unmarshal(req.Params.Arguments, &arguments) == nil && plainReference.MatchString(arguments.Ref) {
		detail["ref"] = arguments.Ref
	}
	return s.note(audit.Event{Type: "tool_call", Detail: detail})
}

func (s *session) note(e audit.Event) error {
	if err := s.run.Note(e); err != nil {
		return refusal(policy.ReasonNotRecorded, "The call could not be recorded, so it was not made. Ask the user to free space in the state folder.")
	}
	return nil
}

// noteRefusal leaves out the message, which may quote the arguments.
func (s *session) noteRefusal(req *sdk.CallToolRequest, err error) {
	select {
	case <-s.started:
		// The refusal stands either way, and an ended run's record is closed.
		_ = s.run.Note(audit.Event{Type: "tool_error", Reason: string(asProblem(err).reason), Detail: map[string]any{"tool": req.Params.Name}})
	default:
	}
}
