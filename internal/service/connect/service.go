package connect

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/coder/websocket"

	"sallyport/internal/service/endpoint"
	"sallyport/internal/state/pemfile"
	"sallyport/internal/text/hostname"
	"sallyport/internal/text/plaintext"
)

const (
	dialTimeout   = 10 * time.Second
	answerTimeout = 90 * time.Second // an answer may wait for a browser to start
	minToken      = 16               // as in endpoint.ReadToken
	maxProblem    = 1000             // runes of the service's own words
)

// Options are the flags that say where a service is.
type Options struct {
	URL, TokenFile, CAFile string
	PlainHTTP              bool // allows http to another machine
}

// Service is one policy of a `serve`.
type Service struct {
	base   url.URL // without the token
	token  string
	client *http.Client
}

// Locate checks the options, and reads their files. No error quotes the URL, which may hold a token.
func Locate(o Options) (*Service, error) {
	s, err := parseAddress(o.URL)
	if err != nil {
		return nil, err
	}
	if o.TokenFile != "" {
		if s.token != "" {
			return nil, errors.New("--connect holds a token, and --token-file gives another; keep only --token-file")
		}
		if s.token, err = endpoint.ReadToken(o.TokenFile); err != nil {
			return nil, err
		}
	}
	secure := s.base.Scheme == "https"
	switch {
	case !secure && !o.PlainHTTP && !hostname.IsLoopback(s.base.Hostname()):
		return nil, errors.New("--connect would send the token and the pages to another machine in the clear; use https, or add --plain-http if the network encrypts")
	case !secure && o.CAFile != "":
		return nil, errors.New("--ca-file has no use with http; give --connect an https address")
	case secure && o.PlainHTTP:
		return nil, errors.New("--plain-http has no use with https; drop it")
	}
	trust := &tls.Config{MinVersion: tls.VersionTLS12}
	if o.CAFile != "" {
		if trust.RootCAs, err = ReadAuthorities(o.CAFile); err != nil {
			return nil, err
		}
	}
	s.client = &http.Client{
		// No proxy and no redirect: the token goes to the address that was given.
		Transport: &http.Transport{
			DialContext: (&net.Dialer{Timeout: dialTimeout}).DialContext, TLSClientConfig: trust,
			TLSHandshakeTimeout: dialTimeout, ResponseHeaderTimeout: answerTimeout, IdleConnTimeout: dialTimeout,
		},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return s, nil
}

func parseAddress(address string) (*Service, error) {
	bad := errors.New("--connect needs an address such as http://127.0.0.1:9222 or https://HOST:PORT/p/NAME/, whose path holds at most /p/NAME/ and a token")
	u, err := url.Parse(strings.Clone(address)) // The caller may wipe its own copy.
	if err != nil || u.Hostname() == "" || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return nil, bad
	}
	scheme := map[string]string{"http": "http", "ws": "http", "https": "https", "wss": "https"}[u.Scheme]
	s := &Service{base: url.URL{Scheme: scheme, Host: u.Host, Path: "/"}}
	path := strings.FieldsFunc(u.Path, func(c rune) bool { return c == '/' })
	if at := slices.Index(path, "p"); at >= 0 && at+1 < len(path) {
		s.base.Path = "/p/" + path[at+1] + "/"
		path = slices.Delete(path, at, at+2)
	}
	if scheme == "" || len(path) > 1 || len(path) == 1 && len(path[0]) < minToken {
		return nil, bad
	}
	s.token = strings.Join(path, "")
	return s, nil
}

// ReadAuthorities reads the file of a --ca-file.
func ReadAuthorities(path string) (*x509.CertPool, error) {
	data, err := pemfile.Read(path)
	if err != nil {
		return nil, fmt.Errorf("--ca-file: %w", err)
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(data) {
		return nil, fmt.Errorf("--ca-file: %s holds no certificate; give a PEM file", path)
	}
	return pool, nil
}

// String is the address without its token.
func (s *Service) String() string { return s.base.String() }

// Reveals reports whether text holds the token.
func (s *Service) Reveals(text string) bool { return s.token != "" && strings.Contains(text, s.token) }

func (s *Service) request(key, route string, query url.Values) (address string, header http.Header) {
	u := s.base.JoinPath(Prefix, Version, route)
	u.RawQuery, header = query.Encode(), http.Header{}
	if s.token != "" {
		header.Set("Authorization", "Bearer "+s.token)
	}
	if key != "" {
		header.Set(KeyHeader, key)
	}
	return u.String(), header
}

// dial opens a WebSocket. ctx bounds only the opening.
func (s *Service) dial(ctx context.Context, key, route string, query url.Values) (*websocket.Conn, error) {
	address, header := s.request(key, route, query)
	conn, response, err := websocket.Dial(ctx, address, &websocket.DialOptions{HTTPClient: s.client, HTTPHeader: header}) //nolint:bodyclose // The library does.
	if err != nil {
		return nil, s.explain(response, err)
	}
	return conn, nil
}

func (s *Service) get(ctx context.Context, key, route string, query url.Values, answer any) error {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	address, header := s.request(key, route, query)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	request.Header = header
	response, err := s.client.Do(request)
	if err != nil {
		return s.explain(nil, err)
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return s.explain(response, nil)
	}
	return json.NewDecoder(io.LimitReader(response.Body, maxMessage)).Decode(answer)
}

func (s *Service) explain(response *http.Response, err error) error {
	if response == nil {
		fix := "check the address, and that `sallyport serve` runs there"
		if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
			fix = "use the name in its certificate, and give its authority with --ca-file"
		}
		if inner, ok := errors.AsType[*url.Error](err); ok {
			err = inner.Err
		}
		return fmt.Errorf("cannot reach the service at %s: %s; %s", s, s.quote(err.Error()), fix)
	}
	var body []byte
	if response.Body != nil {
		body, _ = io.ReadAll(io.LimitReader(response.Body, maxProblem))
	}
	if response.Header.Get("Sallyport-Reason") == "" {
		return fmt.Errorf("%s answered with status %d: %s; check the address and its scheme", s, response.StatusCode, s.quote(string(body)))
	}
	return fmt.Errorf("%s: %s", s, s.quote(string(body)))
}

// quote makes the service's words safe to print.
func (s *Service) quote(text string) string {
	if s.token != "" {
		text = strings.ReplaceAll(text, s.token, "TOKEN")
	}
	return plaintext.Line(strings.TrimSpace(text), maxProblem)
}
