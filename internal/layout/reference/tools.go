package main

import (
	"context"
	"maps"
	"slices"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"sallyport/internal/tools/mcp"
	"sallyport/policy/policyfile"
)

type tool struct {
	Name, Summary string
	Arguments     []string // an optional one ends in a question mark
}

// everyTool turns on all that a policy can offer.
const everyTool = `{version: 1, name: example, hosts: {write: [example.com]},
 credentials: [{secret: example, host: example.com}], mcp: {pictures: true, flows: true}}`

// tools asks an MCP server for its tools. Listing them starts no browser.
func tools() (all []tool, err error) {
	p, err := policyfile.Parse("example.yaml", []byte(everyTool))
	if err != nil {
		return nil, err
	}
	ctx := context.Background()
	server, closeRun := mcp.NewServer(mcp.Config{Policy: p})
	defer closeRun()
	serverEnd, clientEnd := sdk.NewInMemoryTransports()
	if _, err := server.Connect(ctx, serverEnd, nil); err != nil {
		return nil, err
	}
	session, err := sdk.NewClient(&sdk.Implementation{Name: "reference"}, nil).Connect(ctx, clientEnd, nil)
	if err != nil {
		return nil, err
	}
	defer func() { _ = session.Close() }()
	for offered, err := range session.Tools(ctx, nil) {
		if err != nil {
			return nil, err
		}
		all = append(all, tool{offered.Name, offered.Title, argumentsOf(offered)})
	}
	order := policyfile.MCPTools()
	slices.SortFunc(all, func(a, b tool) int { return slices.Index(order, a.Name) - slices.Index(order, b.Name) })
	return all, nil
}

func argumentsOf(t *sdk.Tool) (arguments []string) {
	schema, _ := t.InputSchema.(map[string]any)
	properties, _ := schema["properties"].(map[string]any)
	required, _ := schema["required"].([]any)
	for _, name := range required {
		arguments = append(arguments, name.(string))
	}
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		if !slices.Contains(arguments, name) {
			arguments = append(arguments, name+"?")
		}
	}
	return arguments
}
