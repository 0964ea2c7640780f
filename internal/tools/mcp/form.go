package mcp

import (
	"fmt"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"sallyport/internal/answer/prompt"
	"sallyport/internal/gate/approval"
)

const (
	formWidth = 80      // columns
	maxForm   = 8 << 10 // bytes of a question. A client may cut a longer one, and nobody approves what they did not see. //limit:client-form
	formField = "answer"

	choiceDecline       = "decline"
	choiceApprove       = "approve"
	choiceAlwaysDecline = "decline for the rest of the run"
	choiceAlwaysApprove = "approve for the rest of the run"
	choiceElsewhere     = "answer elsewhere"
)

// form is a question as an MCP client shows it to its user.
type form struct {
	id, version, message string
	choices              []string
}

func newForm(q approval.Question) form {
	f := form{id: q.ID, version: q.Version, choices: []string{choiceDecline, choiceApprove}}
	if len(q.Operations) > 0 {
		f.choices = append(f.choices, choiceAlwaysDecline, choiceAlwaysApprove)
	}
	f.choices = append(f.choices, choiceElsewhere)
	// No line of a sheet starts with a page's text, so none can end the block in a client that renders Markdown.
	sheet := prompt.Text(q, formWidth)
	f.message = "Sallyport holds this until you answer. Text to the right of a bar may come from the page or the agent.\n```\n" +
		untrusted(sheet[:len(sheet)-1]) + "\n```"
	if len(sheet) > maxForm {
		f.choices = []string{choiceElsewhere, choiceDecline}
		f.message = fmt.Sprintf("Question %s is too long to be shown whole, so it cannot be approved here. "+
			"Read it with `sallyport questions` or `sallyport console`, in a terminal of your own.", q.ID)
	}
	return f
}

// request has a required choice with no default, since some clients accept an empty form unasked.
func (f form) request() *sdk.ElicitParams {
	choice := &jsonschema.Schema{Type: "string", Title: "Your answer to question " + f.id}
	for _, name := range f.choices {
		choice.Enum = append(choice.Enum, name)
	}
	return &sdk.ElicitParams{Message: f.message, RequestedSchema: &jsonschema.Schema{
		Type: "object", Properties: map[string]*jsonschema.Schema{formField: choice}, Required: []string{formField},
	}}
}

// read finds the answer in a client's reply, if it has one.
func (f form) read(reply *sdk.ElicitResult) (a approval.Answer, answered bool) {
	a.Version = f.version
	choice, _ := reply.Content[formField].(string)
	if reply.Action != "accept" || choice == choiceElsewhere || !slices.Contains(f.choices, choice) {
		return a, reply.Action == "decline"
	}
	a.Approve = choice == choiceApprove || choice == choiceAlwaysApprove
	a.Endpoint = choice == choiceAlwaysApprove || choice == choiceAlwaysDecline
	return a, true
}
