package console

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"sallyport/internal/answer/control"
	"sallyport/internal/service/token"
)

// A token's id is part of the means, so the record says which was used, and a session can end with its token.
const (
	withToken   = "with personal token "
	byTokenLink = "in the console, by personal token "

	tokenCheck = time.Second // how soon a stream ends after its token
)

var (
	errBadToken  = &refusal{http.StatusUnauthorized, "bad_token", "The personal token is unknown, revoked or expired.", "Ask the hub's operator for one from `sallyport token create NAME --role approver`."}
	errNotAHub   = &refusal{http.StatusUnauthorized, "bad_token", "This is one server's console, which takes no personal token.", "Give the address of `sallyport hub`."}
	errNeedToken = &refusal{http.StatusForbidden, "token_needed", "Only a personal token gets a link.", "Run `sallyport console --hub URL --token-file FILE`."}
)

// personalToken is "" for any other bearer, such as a sign-on proxy's.
func personalToken(r *http.Request) string {
	if secret, ok := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer "); ok && strings.HasPrefix(secret, token.PersonalPrefix) {
		return secret
	}
	return ""
}

func (s *Server) findToken(match func(token.Token) bool) (token.Token, error) {
	if s.people == nil {
		return token.Token{}, errNotAHub
	}
	tokens, err := s.people.List()
	if err != nil {
		return token.Token{}, err
	}
	at := slices.IndexFunc(tokens, func(t token.Token) bool { return t.Personal() && !t.Expired(token.Now()) && match(t) })
	if at < 0 {
		return token.Token{}, errBadToken
	}
	return tokens[at], nil
}

func (s *Server) tokenSession(secret string) (*login, error) {
	digest := token.Digest(secret)
	t, err := s.findToken(func(t token.Token) bool { return t.Digest == digest })
	if err != nil {
		return nil, err
	}
	return s.callerSessions.session(grant{control.Person{Name: t.Name, UID: -1, Means: withToken + t.ID()}, role(t.Role)}, "")
}

// tokenID is "" for a session that came from no token of this console's.
func (s *Server) tokenID(p *login) string {
	for _, means := range []string{withToken, byTokenLink} {
		if id, ok := strings.CutPrefix(p.person.Means, means); ok && s.people != nil {
			return id
		}
	}
	return ""
}

// outlivedToken ends a session whose token is revoked, has expired or cannot be read.
func (s *Server) outlivedToken(p *login) bool {
	id := s.tokenID(p)
	if id == "" {
		return false
	}
	_, err := s.findToken(func(t token.Token) bool { return t.ID() == id })
	if err != nil {
		p.revoke()
	}
	return err != nil
}

// watchToken is for a request that lasts, as a stream does.
func (s *Server) watchToken(ctx context.Context, p *login) {
	for s.tokenID(p) != "" {
		select {
		case <-time.After(tokenCheck):
			s.outlivedToken(p)
		case <-ctx.Done():
			return
		}
	}
}

// linkForToken is closed to other sessions, which could otherwise renew themselves for ever.
func (s *Server) linkForToken(w http.ResponseWriter, r *request) error {
	var asked struct {
		Viewer bool `json:"viewer"`
	}
	if personalToken(r.Request) == "" {
		return errNeedToken
	} else if err := r.decode(&asked); err != nil {
		return err
	}
	person, viewer := r.person(), asked.Viewer || r.session.role != roleApprover
	person.Means = byTokenLink + s.tokenID(r.session)
	link, err := s.Link(person, viewer)
	if err != nil {
		return err
	}
	_, code, _ := strings.Cut(link, "#")
	return reply(w, map[string]any{"code": code, "viewer": viewer})
}
