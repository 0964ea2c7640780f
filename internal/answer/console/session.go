package console

import (
	"cmp"
	"crypto/rand"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// tokenHeader goes with the cookie. Every server on the host is sent the cookie, but only our origin has the token.
const tokenHeader = "Sallyport-Session"

var (
	errUsedCode    = &refusal{errBadCode.status, errBadCode.Reason, "This link has already been used. If that was not you, tell the operator: a restart ends every session.", newLink}
	errExpiredCode = &refusal{errBadCode.status, errBadCode.Reason, "This link has expired.", newLink}
)

type sessionReply struct {
	Name    string    `json:"name"`
	Person  string    `json:"person"` // as a run's "by" names them
	Role    role      `json:"role"`
	SignOn  bool      `json:"sign_on"` // made through the sign-on proxy
	Token   string    `json:"token,omitempty"`
	Expires time.Time `json:"expires"`
}

func describe(p *login, token string) sessionReply {
	return sessionReply{cmp.Or(p.person.Name, "uid "+strconv.Itoa(p.person.UID)), p.person.String(), p.role, p.signOn.role != "", token, p.expires.UTC()}
}

func (s *Server) sessionOf(r *request) *login {
	p := s.sessions.find(r.Header.Get(tokenHeader))
	if p == nil || !slices.ContainsFunc(r.CookiesNamed(s.cookieName), func(c *http.Cookie) bool { return p.cookie.matches(c.Value) }) {
		return nil
	}
	if p.signOn != r.signOn {
		p.revoke() // Another person is at that browser, or this one's role has changed.
		return nil
	}
	return p
}

func (s *Server) signIn(w http.ResponseWriter, r *request) error {
	var body struct {
		Code string `json:"code"`
	}
	if err := r.decode(&body); err != nil {
		return err
	}
	cookie := rand.Text()
	session := &login{grant: r.signOn, signOn: r.signOn, cookie: digestOf(cookie)}
	if body.Code != "" {
		code, err := s.codes.spend(body.Code)
		if err != nil {
			return err
		}
		session.grant = code.grant
	} else if r.signOn.role == "" {
		return errNoSession
	}
	token, err := s.sessions.add(session)
	if err != nil {
		return err
	}
	if replaced := s.sessionOf(r); replaced != nil {
		replaced.revoke() // Its cookie is about to go, but its streams would flow on.
	}
	s.setCookie(w, r, cookie, int(s.sessions.life.Seconds()))
	return reply(w, describe(session, token))
}

func (s *Server) whoAmI(w http.ResponseWriter, r *request) error {
	return reply(w, describe(r.session, ""))
}

func (s *Server) signOut(w http.ResponseWriter, r *request) error {
	r.session.revoke()
	s.setCookie(w, r, "", -1)
	w.WriteHeader(http.StatusNoContent)
	return nil
}

func (s *Server) setCookie(w http.ResponseWriter, r *request, value string, seconds int) {
	atPublic := r.signOn.role != "" || strings.EqualFold((&url.URL{Host: r.Host}).Hostname(), s.public.Hostname())
	http.SetCookie(w, &http.Cookie{ //nolint:gosec // On loopback there is no TLS.
		Name: s.cookieName, Value: value, Path: apiPrefix, MaxAge: seconds, HttpOnly: true, SameSite: http.SameSiteStrictMode,
		Secure: r.TLS != nil || atPublic && s.public.Scheme == "https",
	})
}
