package policyfile

import (
	"sallyport/policy"
	"sallyport/policy/internal/syntax"
)

// MCPTools lists the names that mcp.tools accepts.
func MCPTools() []string {
	return []string{
		"browser_open", "browser_read", "browser_click", "browser_type", "browser_choose", "browser_sign_in",
		"browser_look", "browser_handoff", "browser_act", "browser_remember", "browser_replay",
	}
}

func readMCP(r *syntax.Reader, f syntax.Field, into *policy.Settings) {
	fields, m := r.Section(f, "tools", "pictures", "flows", "daily_cap"), &into.MCP
	if fields["tools"].Present() {
		m.Tools = []string{}
	}
	for item := range r.List(fields["tools"]) {
		m.Tools = append(m.Tools, r.Choice(item, MCPTools()...))
	}
	r.Boolean(fields["pictures"], &m.Pictures)
	r.Boolean(fields["flows"], &m.Flows)
	count(r, fields["daily_cap"], 1, &m.DailyCap)
}
