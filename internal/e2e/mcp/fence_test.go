package mcp

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"
)

var fence = regexp.MustCompile(`\\u003c\\u003cUNTRUSTED (\w{12}):.*?\\u003c\\u003cEND (\w{12})\\u003e\\u003e`)

// wantFencedOnly checks that every part of every kind of result has a page's words only inside a fence.
func (c *Client) wantFencedOnly(t *testing.T) {
	page := c.showHTML(t, `<script>document.title = "zebra title"</script><label>zebra field <input value="zebra value"></label>
		<label>zebra list <select><option>zebra option</select></label>`)
	field, list := page.Ref(t, "zebra field"), page.Ref(t, "zebra list")
	for _, r := range []Reply{
		page,
		c.Must(t, "browser_handoff", Args{"fields": []Args{{"ref": field, "value": "mine"}}}),
		c.Refused(t, "upstream_error", "browser_choose", Args{"ref": list, "option": "none"}),
		c.Refused(t, "upstream_error", "browser_act", action("browser_toolset_20260801",
			`[{"name":"read_page","input":{}},{"name":"form_input","input":{"target":{"type":"ref","ref":"`+list+`"},"value":"none"}}]`)),
	} {
		for _, part := range []any{r.Result.Content, r.Result.StructuredContent} {
			whole, _ := json.Marshal(part)
			if part != nil && !strings.Contains(string(whole), "zebra") || strings.Contains(fence.ReplaceAllString(string(whole), ""), "zebra") {
				t.Errorf("the page's words should be fenced in %s", whole)
			}
		}
	}
}
