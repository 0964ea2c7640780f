package console

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"mime"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"sallyport/internal/answer/control"
)

const (
	maxBody   = 256 << 10 // bytes //limit:console-body
	readTime  = 10 * time.Second
	writeTime = 30 * time.Second // for each write
)

var safetyHeaders = map[string]string{
	"Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; connect-src 'self'; " +
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'",
	"X-Frame-Options":              "DENY",
	"X-Content-Type-Options":       "nosniff",
	"Cache-Control":                "no-store",
	"Referrer-Policy":              "no-referrer",
	"Cross-Origin-Opener-Policy":   "same-origin",
	"Cross-Origin-Resource-Policy": "same-origin",
}

// ServeHTTP applies what holds for every address, known or not.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	for name, value := range safetyHeaders {
		w.Header().Set(name, value)
	}
	deadlines := http.NewResponseController(w)
	_ = deadlines.SetWriteDeadline(writeDeadline())
	if r.ContentLength != 0 {
		_ = deadlines.SetReadDeadline(time.Now().Add(readTime))
	}
	switch {
	case claimsHub(r) && !s.fromHub(r):
		fail(w, errBadHub)
	case !s.ownHost(r) && !s.fromHub(r): // A hub uses a Service's name, and no page has its secret.
		fail(w, errBadHost)
	case s.origins.Check(r) != nil:
		fail(w, errCrossSite)
	default:
		s.mux.ServeHTTP(w, r)
	}
}

// ownHost refuses a name that a page could have rebound to our address. Any port will do, as through ssh -L.
func (s *Server) ownHost(r *http.Request) bool {
	host := (&url.URL{Host: r.Host}).Hostname()
	if strings.EqualFold(host, s.public.Hostname()) || strings.EqualFold(host, "localhost") {
		return true
	}
	address, err := netip.ParseAddr(host)
	local, known := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	return err == nil && (address.IsLoopback() || known && address == local.AddrPort().Addr().Unmap())
}

// request is an admitted call of the API. Its context ends with its session.
type request struct {
	*http.Request
	session *login
	signOn  grant // what the proxy vouches for, if it came through one
	body    []byte
}

func (r *request) person() control.Person { return r.session.person }

func (r *request) decode(into any) error {
	if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind != "application/json" {
		return badRequest("The body is not marked as JSON.", "Send Content-Type: application/json.")
	}
	decoder := json.NewDecoder(bytes.NewReader(r.body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return badRequest("The body cannot be read: "+err.Error()+".", "Send one JSON object, as docs/reference/api.md describes.")
	} else if decoder.More() {
		return badRequest("The body goes on after its object.", "Send one JSON object.")
	}
	return nil
}

// admit is the only way to a route.
func (s *Server) admit(to route) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, plain *http.Request) {
		ctx, cancel := context.WithCancel(plain.Context())
		defer cancel()
		if to.method == http.MethodPost {
			s.changing.RLock()
			defer s.changing.RUnlock()
			defer func() { _ = http.NewResponseController(w).Flush() }()
		}
		r := &request{Request: plain.WithContext(ctx)}
		err := s.authorize(r, to)
		if err == nil {
			r.body, err = readBody(w, plain)
		}
		if err == nil {
			if r.session != nil {
				defer context.AfterFunc(r.session.valid, cancel)()
				go s.watchToken(ctx, r.session)
			}
			err = to.serve(w, r)
		}
		if err != nil {
			fail(w, err)
		}
	})
}

func (s *Server) authorize(r *request, to route) (err error) {
	// CrossOriginProtection lets every GET by.
	if site := r.Header.Get("Sec-Fetch-Site"); site != "" && site != "same-origin" && site != "none" {
		return errCrossSite
	}
	if r.signOn, err = s.proxy.Load().identify(r.Request); errors.Is(err, errUnlisted) {
		s.sessionOf(r) // This ends it, as any change of role does.
	}
	if err != nil || to.audience == noSession {
		return err
	}
	switch secret := personalToken(r.Request); {
	case s.fromHub(r.Request):
		r.session, err = s.hubSession(r.Request)
	case secret != "":
		r.session, err = s.tokenSession(secret)
	default:
		r.session = s.sessionOf(r)
	}
	if err != nil {
		return err
	}
	if r.session == nil || s.outlivedToken(r.session) {
		return errNoSession
	}
	if to.audience == byMethod && to.method != http.MethodGet && r.session.role != roleApprover {
		return errViewer
	}
	return nil
}

func readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		return nil, errTooLarge
	} else if err != nil {
		return nil, badRequest("The body did not arrive whole.", "Send it again.")
	}
	_ = http.NewResponseController(w).SetReadDeadline(time.Time{}) // Else it would end a request that waits.
	return body, nil
}
