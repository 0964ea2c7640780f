package mcphttp

import (
	"encoding/json"
	"net/http"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"sallyport/internal/service/pool"
	"sallyport/internal/service/token"
)

// firstSessionless is the first version of MCP whose requests name no session.
const firstSessionless = "2026-07-28"

// clientName stands in for a session's id there. It tells apart only the clients of one token, and is zero for a session with an id.
type clientName struct {
	session, program string // digests, so that their size is bounded
}

func isSessionless(r *http.Request) bool {
	return r.Method == http.MethodPost && r.Header.Get("Mcp-Protocol-Version") >= firstSessionless
}

func sessionInAddress(r *http.Request) string { return token.Digest(r.URL.Query().Get("session")) }

// clientOf also says whether the client has just connected.
func clientOf(r *http.Request, body []byte) (name clientName, connects bool) {
	var message struct {
		Method string `json:"method"`
		Params struct {
			Meta map[string]json.RawMessage `json:"_meta"`
		} `json:"params"`
	}
	var client sdk.Implementation
	_ = json.Unmarshal(body, &message) // The SDK answers a bad message.
	_ = json.Unmarshal(message.Params.Meta[sdk.MetaKeyClientInfo], &client)
	return clientName{sessionInAddress(r), token.Digest(client.Name)}, message.Method == "server/discover"
}

// endNamed ends the token's sessions without an id that match, and reports whether there were any.
func (m *Sessions) endNamed(p *pool.Pool, t token.Token, match func(*session) bool) bool {
	m.mu.Lock()
	found := m.named(p, t, match)
	m.mu.Unlock()
	for _, s := range found {
		s.close(endedByClient)
	}
	return len(found) > 0
}

// named needs mu.
func (m *Sessions) named(p *pool.Pool, t token.Token, match func(*session) bool) (found []*session) {
	for s := range m.sessions {
		if s.sessionless() && s.token.Digest == t.Digest && s.pool == p && match(s) {
			found = append(found, s)
		}
	}
	return found
}

func (s *session) sessionless() bool { return s.name != clientName{} }

// runEnded is true for a session without an id whose run has ended. It goes on refusing for a while,
// so that a model cannot undo a person's stop, or a limit, with its next call.
func (s *session) runEnded() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.sessionless() && s.run != nil && s.run.Context().Err() != nil
}
