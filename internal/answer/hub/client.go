package hub

import (
	"context"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"sallyport/internal/answer/control"
	"sallyport/internal/gate/approval"
)

const (
	readTime   = 15 * time.Second
	changeTime = 5 * time.Minute // an approval may wait for the reviewer's queue
)

// Client is a person at a terminal, known to the hub by their token.
type Client struct {
	consoleConn consoleConn
	token       string
}

// NewClient trusts the system's authorities if roots is nil.
func NewClient(address *url.URL, token string, roots *x509.CertPool) *Client {
	return &Client{newConsoleConn(address, address.Host, func() *x509.CertPool { return roots }), token}
}

// Snapshot is what is live on a hub's servers.
type Snapshot struct {
	Runs      []Run
	Questions []Question
	Servers   []State
}

// Run is a live run, and where it is.
type Run struct {
	control.Status
	Server string `json:"server,omitempty"`
}

// Question is an open question, and where it is.
type Question struct {
	approval.Question
	Server string `json:"server,omitempty"`
}

// Snapshot reads the first event of the hub's stream, which names the servers that are not in it.
func (c *Client) Snapshot(ctx context.Context) (s Snapshot, err error) {
	err = c.call(ctx, get("/events"), func(response *http.Response) error {
		return readEvents(response, func(first Snapshot) bool { s = first; return false })
	})
	return s, err
}

// Held is the way to one question.
type Held struct {
	client        *Client
	path, version string
}

// Held returns the way to a question of a Snapshot.
func (c *Client) Held(q Question) Held {
	return Held{c, "/questions/" + url.PathEscape(q.ID), q.Version}
}

// Answer decides the very question that was listed, or none.
func (h Held) Answer(ctx context.Context, a control.Answer) (receipt control.Receipt, err error) {
	a.Version = h.version
	err = h.client.post(ctx, h.path+"/answer", a, &receipt)
	return receipt, err
}

// FetchPicture returns the question's PNG.
func (h Held) FetchPicture(ctx context.Context) (png []byte, err error) {
	err = h.client.call(ctx, get(h.path+"/picture"), func(response *http.Response) (err error) {
		png, err = readAll(response)
		return err
	})
	return png, err
}

// Do returns the run's status once the operation is complete.
func (c *Client) Do(ctx context.Context, run string, o control.Operation) (after control.Status, err error) {
	err = c.post(ctx, "/runs/"+url.PathEscape(run)+"/"+string(o), struct{}{}, &after)
	return after, err
}

// Link returns a sign-in link at the address that this client uses, which may be a forwarded port.
func (c *Client) Link(ctx context.Context, viewer bool) (control.Link, error) {
	var minted struct {
		Code   string
		Viewer bool
	}
	err := c.post(ctx, "/links", map[string]bool{"viewer": viewer}, &minted)
	return control.Link{URL: c.consoleConn.base.String() + "/sign-in#" + minted.Code, Viewer: minted.Viewer}, err
}

func (c *Client) post(ctx context.Context, path string, in, out any) error {
	body, err := json.Marshal(in)
	if err != nil {
		return err
	}
	return c.call(ctx, Call{http.MethodPost, path, "application/json", body}, func(response *http.Response) error { return decode(response, out) })
}

// call marks with control.ErrNoReply a change that may have been made, or not.
func (c *Client) call(ctx context.Context, call Call, read func(*http.Response) error) error {
	timeout := readTime
	if call.Method != http.MethodGet {
		timeout = changeTime
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	response, err := c.consoleConn.send(ctx, http.Header{"Authorization": {"Bearer " + c.token}}, call) //nolint:bodyclose // read does.
	if err == nil {
		err = read(response)
	}
	if err == nil {
		return nil
	}
	problem := problemOf(err)
	if call.Method != http.MethodGet && (problem.Reason == reasonNoReply || errors.Is(problem, errGarbled)) {
		return fmt.Errorf("%w through the hub at %s (%s)", control.ErrNoReply, c.consoleConn.base, problem.Reason)
	}
	return fmt.Errorf("the hub at %s: %w", c.consoleConn.base, problem)
}
