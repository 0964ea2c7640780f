package hub

import (
	"bufio"
	"bytes"
	"cmp"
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
	"strconv"
	"strings"
	"time"

	"sallyport/internal/text/hostname"
)

const (
	apiPrefix = "/api/v1"
	maxReply  = 64 << 20 // bytes of a list, or of one event
	dialTime  = 10 * time.Second
	idleTime  = 30 * time.Second // less than a console keeps a connection, so that no answer is written to one that is closing
	maxIdle   = 16
)

// ParseAddress reads a console's address. Unless plain, it refuses one to which a secret would travel in the clear.
// No error quotes the text, which may hold a secret.
func ParseAddress(text string, plain bool) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" ||
		!strings.EqualFold(strings.TrimSuffix(text, "/"), u.Scheme+"://"+u.Host) {
		return nil, errors.New("give a scheme, a host and a port, with no path, such as https://sallyport.example.com:9224")
	}
	host, port := strings.ToLower(u.Hostname()), cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 {
		return nil, errors.New("give a port from 1 to 65535")
	}
	if u.Scheme == "http" && !plain && !hostname.IsLoopback(host) {
		return nil, errors.New("the secret and the pages would go to another machine in the clear; use https, or add --plain-http if the network encrypts")
	}
	return &url.URL{Scheme: u.Scheme, Host: net.JoinHostPort(host, port)}, nil
}

// consoleConn reaches one console. It uses no proxy and follows no redirect, so a secret goes only where it was meant to.
type consoleConn struct {
	base      *url.URL
	transport *http.Transport
}

// newConsoleConn dials address, where the certificate must be for base's host.
func newConsoleConn(base *url.URL, address string, roots func() *x509.CertPool) consoleConn {
	dial := func(ctx context.Context, network, _ string) (conn net.Conn, err error) {
		dialer := &net.Dialer{Timeout: dialTime}
		if base.Scheme == "https" {
			config := &tls.Config{MinVersion: tls.VersionTLS12, ServerName: base.Hostname(), RootCAs: roots()}
			conn, err = (&tls.Dialer{NetDialer: dialer, Config: config}).DialContext(ctx, network, address)
		} else {
			conn, err = dialer.DialContext(ctx, network, address)
		}
		if err != nil {
			return nil, dialError{err}
		}
		return conn, nil
	}
	return consoleConn{base, &http.Transport{
		DialContext: dial, DialTLSContext: dial, DisableCompression: true,
		IdleConnTimeout: idleTime, MaxIdleConnsPerHost: maxIdle, MaxResponseHeaderBytes: maxProblem,
	}}
}

// Call is a request to the console's API.
type Call struct {
	Method      string
	Path        string // below /api/v1, escaped, with its query
	ContentType string
	Body        []byte
}

func get(path string) Call { return Call{Method: http.MethodGet, Path: path} }

// send returns only a success. A refusal is a *Problem.
func (w consoleConn) send(ctx context.Context, header http.Header, c Call) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, c.Method, w.base.String()+apiPrefix+c.Path, bytes.NewReader(c.Body))
	if err != nil {
		return nil, err
	}
	if request.Header = header; c.ContentType != "" {
		header.Set("Content-Type", c.ContentType)
	}
	response, err := w.transport.RoundTrip(request)
	if err != nil || response.StatusCode < http.StatusMultipleChoices {
		return response, err
	}
	defer func() { _ = response.Body.Close() }()
	return nil, refusalIn(response)
}

func readAll(response *http.Response) ([]byte, error) {
	defer func() { _ = response.Body.Close() }()
	data, err := io.ReadAll(io.LimitReader(response.Body, maxReply+1))
	if len(data) > maxReply {
		return nil, &Problem{http.StatusBadGateway, "too_large", fmt.Sprintf("Its reply is larger than %d MiB.", maxReply>>20), "Use its own console."}
	}
	return data, err
}

func decode(response *http.Response, into any) error {
	data, err := readAll(response)
	if err == nil && json.Unmarshal(data, into) != nil {
		return errGarbled
	}
	return err
}

// readEvents passes each server-sent event to see, until that returns false.
func readEvents[T any](response *http.Response, see func(T) bool) error {
	defer func() { _ = response.Body.Close() }()
	lines := bufio.NewScanner(response.Body)
	lines.Buffer(nil, maxReply)
	for lines.Scan() {
		data, isEvent := bytes.CutPrefix(lines.Bytes(), []byte("data: "))
		if !isEvent {
			continue
		}
		var event T
		if json.Unmarshal(data, &event) != nil {
			return cmp.Or(lines.Err(), error(errGarbled))
		} else if !see(event) {
			return nil
		}
	}
	return cmp.Or(lines.Err(), io.ErrUnexpectedEOF)
}
