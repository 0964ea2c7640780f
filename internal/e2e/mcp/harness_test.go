package mcp

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"sallyport/audit"
	"sallyport/internal/demo/expenses"
	"sallyport/internal/testenv"
	"sallyport/internal/testenv/operator"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const Home = "https://" + expenses.Host

// Args are a tool's arguments.
type Args = map[string]any

type formHandler = func(context.Context, *sdk.ElicitRequest) (*sdk.ElicitResult, error)

// Office is the expense site, a policy file for it and a state folder.
type Office struct {
	Site              *expenses.Site
	Origin            *testenv.Origin
	State, PolicyFile string
	Forms             formHandler // if set, clients offer elicitation
	home              *testenv.Home
}

// NewOffice adds morePolicy to the site's own. /page?html=... shows what it is given, and /echo takes any write.
func NewOffice(t *testing.T, morePolicy string) *Office {
	home, mux := testenv.NewHome(t), http.NewServeMux()
	o := &Office{Site: expenses.New(), State: home.State(), home: home}
	mux.Handle("/", o.Site)
	mux.HandleFunc("/echo", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "Received") })
	mux.HandleFunc("/page", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_, _ = io.WriteString(w, "<!doctype html><title>page</title>"+r.URL.Query().Get("html"))
	})
	o.Origin = testenv.NewOrigin(t, mux)
	o.PolicyFile = home.Write(t, "policy.yaml", expenses.Policy+testenv.AnyBrowser(t)+morePolicy+"\n"+o.Origin.Upstream(expenses.Host, "collector.test"))
	return o
}

// Command is the command line of `sallyport mcp` here.
func (o *Office) Command(t *testing.T, flags ...string) []string {
	return append([]string{testenv.Sallyport(t), "mcp", "--state-dir", o.State, "--policy", o.PolicyFile}, flags...)
}

// Person answers the questions.
func (o *Office) Person(t *testing.T) *operator.Operator { return operator.At(t, o.State) }

// Writes lists the paths of the writes that have reached the origin.
func (o *Office) Writes() (paths []string) {
	for _, a := range o.Origin.Matching(testenv.IsWrite) {
		paths = append(paths, a.Path)
	}
	return paths
}

// Record returns the lines of every run, which are all there once the client is closed.
func (o *Office) Record(t *testing.T) (entries []audit.Entry, raw string) {
	files, err := filepath.Glob(filepath.Join(o.State, "runs", "*", "audit.jsonl"))
	testenv.Check(t, err)
	for _, file := range files {
		data, err := os.ReadFile(file)
		testenv.Check(t, err)
		raw += string(data)
	}
	for line := range strings.Lines(raw) {
		var e audit.Entry
		if json.Unmarshal([]byte(line), &e) == nil {
			entries = append(entries, e)
		}
	}
	return entries, raw
}

// Client is the Go SDK's client on one `sallyport mcp`.
type Client struct {
	*sdk.ClientSession
	Process  *exec.Cmd
	Progress testenv.Journal[string]
	Stderr   testenv.Stream

	input sdk.Connection // closing it ends the program's input, and waits for its exit
}

type connected struct{ connection sdk.Connection }

func (c connected) Connect(context.Context) (sdk.Connection, error) { return c.connection, nil }

// Connect starts `sallyport mcp`, until the test ends or the client is closed.
// The test is both the client and the person, so unless flags say otherwise the client may answer.
func (o *Office) Connect(t *testing.T, flags ...string) *Client {
	c := &Client{Process: o.home.Command(t, o.Command(t, append([]string{"--client-answers=any"}, flags...)...)...)}
	c.Process.Stderr = &c.Stderr
	var err error
	c.input, err = (&sdk.CommandTransport{Command: c.Process, TerminateDuration: testenv.Patience}).Connect(t.Context())
	testenv.Check(t, err)
	c.ClientSession, err = sdk.NewClient(&sdk.Implementation{Name: "test", Version: "1"}, &sdk.ClientOptions{
		ElicitationHandler:          o.Forms,
		ProgressNotificationHandler: func(_ context.Context, r *sdk.ProgressNotificationClientRequest) { c.Progress.Add(r.Params.Message) },
	}).Connect(t.Context(), connected{c.input}, nil)
	t.Cleanup(func() {
		if c.ClientSession != nil {
			_ = c.Close()
		}
		if t.Failed() {
			t.Logf("sallyport's stderr:\n%s", &c.Stderr)
		}
	})
	testenv.Check(t, err)
	return c
}

// Reply is a tool's answer. Reason is set for a tool error, and Err if there was no answer.
type Reply struct {
	Text, Reason string
	Result       *sdk.CallToolResult
	Err          error
}

// Start makes a call that may be held. Ending ctx gives it up.
func (c *Client) Start(ctx context.Context, tool string, args Args) <-chan Reply {
	done := make(chan Reply, 1)
	go func() {
		ctx, cancel := context.WithTimeout(ctx, testenv.Patience)
		defer cancel()
		params := &sdk.CallToolParams{Name: tool, Arguments: args}
		if args == nil {
			params.Arguments = Args{}
		}
		params.SetProgressToken(time.Now().String())
		var r Reply
		if r.Result, r.Err = c.CallTool(ctx, params); r.Err == nil {
			for _, part := range r.Result.Content {
				if text, ok := part.(*sdk.TextContent); ok {
					r.Text += text.Text
				}
			}
			if structured, ok := r.Result.StructuredContent.(map[string]any); ok && r.Result.IsError {
				r.Reason, _ = structured["reason"].(string)
			}
		}
		done <- r
	}()
	return done
}

// Must makes a call that has to work.
func (c *Client) Must(t *testing.T, tool string, args Args) Reply {
	t.Helper()
	return (<-c.Start(t.Context(), tool, args)).Worked(t)
}

// Refused makes a call that has to be refused.
func (c *Client) Refused(t *testing.T, reason, tool string, args Args) Reply {
	t.Helper()
	return (<-c.Start(t.Context(), tool, args)).Refused(t, reason)
}

func (r Reply) Worked(t *testing.T) Reply {
	t.Helper()
	if r.Err != nil || r.Result.IsError {
		t.Fatalf("the call failed: %v %s", r.Err, r.Text)
	}
	return r
}

func (r Reply) Refused(t *testing.T, reason string) Reply {
	t.Helper()
	if r.Reason != reason || !strings.Contains(r.Text, "("+reason+")") {
		t.Fatalf("wanted %s, got %q: %v %s", reason, r.Reason, r.Err, r.Text)
	}
	return r
}

var referenceAndLabel = regexp.MustCompile(`\[([a-z]\d+)[^\[\n]*`)

// Ref returns the first reference in the outline that is followed by name.
func (r Reply) Ref(t *testing.T, name string) string {
	t.Helper()
	for _, match := range referenceAndLabel.FindAllStringSubmatch(r.Text, -1) {
		if strings.Contains(match[0], name) {
			return match[1]
		}
	}
	t.Fatalf("no reference for %q in:\n%s", name, r.Text)
	return ""
}
