package control

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

const (
	// SystemState is the state folder of the system service.
	SystemState = "/var/lib/sallyport"

	replyTime = 3 * time.Second // for a process that may be stopped //limit:control-reply
	maxReply  = 256 << 20       // bytes
	maxError  = 4096            // bytes
)

// ErrNoReply marks a request that its process may have carried out, or not.
var ErrNoReply = errors.New("no reply came")

// Client reaches the live processes of a state folder.
type Client struct {
	State  string
	System string // the system service's state folder, if that is to be tried too
	// Warn hears of each process or service that is there but could not be asked.
	Warn func(error)
}

// process is a socket, named PID-RANDOM.sock.
type process struct{ socket string }

func (p process) String() string {
	pid, _, _ := strings.Cut(filepath.Base(p.socket), "-")
	return "process " + pid
}

// ask calls f for every live process at once.
func (c Client) ask(f func(process) error) error {
	var problems []error
	if c.State != "" {
		var err error
		if problems, err = each(c.State, f); err != nil {
			return fmt.Errorf("cannot look for live runs: %w; run this as the state folder's owner, as root or as a member of the service's --approver-group", err)
		}
	}
	if c.System != "" && c.System != c.State {
		more, err := each(c.System, f)
		if problems = append(problems, more...); err != nil {
			problems = append(problems, fmt.Errorf("the system service at %s is closed to you (%w); use sudo, or join its --approver-group and sign in again", c.System, err))
		}
	}
	for _, problem := range problems {
		c.Warn(problem)
	}
	return nil
}

// each skips a folder that is missing, and a process that has ended.
func each(state string, f func(process) error) (problems []error, err error) {
	dir := filepath.Join(state, folderName)
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	results := make([]error, len(entries))
	var asking sync.WaitGroup
	for i, entry := range entries {
		if entry.Type() == fs.ModeSocket && strings.HasSuffix(entry.Name(), socketSuffix) {
			asking.Go(func() { results[i] = f(process{filepath.Join(dir, entry.Name())}) })
		}
	}
	asking.Wait()
	for _, err := range results {
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			problems = append(problems, err)
		}
	}
	return problems, nil
}

// call makes one request, and decodes the reply into out.
func (p process) call(ctx context.Context, timeout time.Duration, method, route string, in, out any) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var body bytes.Buffer
	if in != nil {
		if err := json.NewEncoder(&body).Encode(in); err != nil {
			return err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, "http://sallyport"+version+route, &body)
	if err != nil {
		return err
	}
	conn, err := dial(p.socket)
	switch {
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("%s is closed to you; run this as its user, as root or as a member of its --approver-group", p)
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s has ended, and was told nothing: %w", p, err)
	case err != nil:
		return fmt.Errorf("%s: %w", p, err)
	}
	defer func() { _ = conn.Close() }()
	transport := &http.Transport{
		DisableKeepAlives: true,
		DialContext:       func(context.Context, string, string) (net.Conn, error) { return conn, nil },
	}
	response, err := transport.RoundTrip(request)
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("%w: %s did not reply within %s; if it is stopped, continue it with fg or SIGCONT", ErrNoReply, p, timeout)
	} else if err != nil {
		return fmt.Errorf("%w: %s ended, or closed the connection", ErrNoReply, p)
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode == http.StatusNotImplemented {
		return fmt.Errorf("%s is an older Sallyport that does not know this command; restart it with this version, or end it with SIGTERM", p)
	}
	if response.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(io.LimitReader(response.Body, maxError))
		return fmt.Errorf("%s: %s", p, bytes.TrimSpace(text))
	}
	if err := json.NewDecoder(io.LimitReader(response.Body, maxReply)).Decode(out); err != nil {
		return fmt.Errorf("%w whole from %s: %w", ErrNoReply, p, err)
	}
	return nil
}
