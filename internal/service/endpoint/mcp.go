package endpoint

import (
	"net/http"
	"slices"
	"strings"

	mcptoken "sallyport/internal/service/token"
	"sallyport/policy"
)

// MCPRequest is a request for an MCP route. No web page made it, and nothing else has been checked.
type MCPRequest struct {
	Policy string // "" at /mcp if there are several
	Bearer string
	User   func() string // names a local peer for the record, or gives ""
}

// serveMCP keeps the two kinds of client apart: no peer or other token opens an MCP route,
// and a request with an MCP token opens nothing else.
func (e *Endpoint) serveMCP(w http.ResponseWriter, r *http.Request) (handled bool) {
	path := segments(r)
	name := e.nameIn(path)
	onRoute := e.MCP != nil && (slices.Equal(path, []string{"mcp"}) || slices.Equal(path, []string{"p", name, "mcp"}))
	var refusal *policy.Decision
	switch {
	case onRoute && fromPage(r.Header):
		refusal = pageRefusal()
	case onRoute:
		e.MCP(w, r, MCPRequest{Policy: name, Bearer: bearer(r), User: func() string {
			if socket, known := e.Admission.Peers.loopbackPeer(r); known {
				return UserName(int(socket.uid))
			}
			return ""
		}})
		return true
	case isMCPToken(bearer(r)) || slices.ContainsFunc(path, isMCPToken):
		refusal = notAdmitted("An MCP token opens only its policy's MCP route.", "Send it to /p/NAME/mcp, in the header Authorization: Bearer TOKEN.")
	default:
		return false
	}
	if e.Admission.Refused != nil {
		e.Admission.Refused(*refusal)
	}
	w.Header().Set("Connection", "close")
	refuse(w, http.StatusForbidden, *refusal)
	return true
}

func isMCPToken(text string) bool { return strings.HasPrefix(text, mcptoken.Prefix) }
