package bench

import (
	"bytes"
	"encoding/json"
	"fmt"
	"image/png"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/pkoukk/tiktoken-go"
	vocabulary "github.com/pkoukk/tiktoken-go-loader"

	"sallyport/internal/testenv"
)

// toolServers start Sallyport's server and Playwright MCP. Each has its defaults, but for the browser and the way to the site.
var toolServers = [2]func(b *testing.B, binary string, site *testenv.Origin, host string) *toolServer{startSallyportMCP, startPlaywrightMCP}

// A toolServer is an MCP server on standard input and output.
type toolServer struct {
	b       *testing.B
	session *sdk.ClientSession
	startMS float64
	page    string // as it was last shown

	call      func(step toolStep, ref string) (tool string, arguments params)
	reference string                       // a pattern, given a role and the start of a name
	rest      func(result string) []string // reads what a result leaves to another call, or to a file
}

type toolCost struct {
	ms            float64
	result, whole string
}

const toolPolicy = `version: 1
name: bench
hosts: {write: [%s]}
browser: {path: %q}
mcp: {pictures: true}
actions:
  - {name: file_claim, verdict: allow, request: {method: POST, path: /claims}}
%s`

var nextPart = regexp.MustCompile(`browser_read with \{"page": (\d+)\}\.$`)

func startSallyportMCP(b *testing.B, binary string, site *testenv.Origin, host string) *toolServer {
	folder := shortTempDir(b)
	policyFile := filepath.Join(folder, "policy.yaml")
	testenv.Check(b, os.WriteFile(policyFile, fmt.Appendf(nil, toolPolicy, host, binary, site.Upstream(host)), 0o600))
	cmd := exec.Command(testenv.Sallyport(b), "mcp", "--state-dir", filepath.Join(folder, "state"), "--policy", policyFile)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	s := startToolServer(b, cmd)
	s.reference = `\[(e\d+)\] %s "%s`
	s.call = func(step toolStep, ref string) (string, params) {
		if step.name == "enter" || step.name == "brief" {
			return "browser_type", params{"ref": ref, "text": step.text, step.name: true}
		}
		return "browser_" + step.tool(), map[string]params{
			"open": {"url": "https://" + host + step.what}, "read": {}, "look": {},
			"click": {"ref": ref}, "type": {"ref": ref, "text": step.text}, "choose": {"ref": ref, "option": step.text},
		}[step.tool()]
	}
	s.rest = func(result string) (parts []string) {
		for next := nextPart.FindStringSubmatch(result); next != nil; next = nextPart.FindStringSubmatch(result) {
			result, _ = s.must("browser_read", params{"page": json.Number(next[1])})
			parts = append(parts, result)
		}
		return parts
	}
	return s
}

var snapshotFile = regexp.MustCompile(`\[Snapshot\]\((.+)\)`)

func startPlaywrightMCP(b *testing.B, binary string, site *testenv.Origin, host string) *toolServer {
	folder := shortTempDir(b)
	config, err := json.Marshal(params{"browser": params{"launchOptions": params{"args": site.ChromiumFlags()}}})
	testenv.Check(b, err)
	testenv.Check(b, os.WriteFile(filepath.Join(folder, "config.json"), config, 0o600))
	node := testenv.Node(b, "node_modules/@playwright/mcp/cli.js", "--headless", "--executable-path", unwrapped(b, binary), "--config", "config.json")
	cmd := exec.Command(node[0], node[1:]...)
	cmd.Dir, cmd.SysProcAttr = folder, unprivileged()
	cmd.Env = slices.DeleteFunc(append(os.Environ(), "HOME="+folder), func(entry string) bool { return strings.HasPrefix(entry, "XDG_") })
	s := startToolServer(b, cmd)
	s.reference = `%s "%s.*?\[ref=(\w+)\]`
	s.call = func(step toolStep, ref string) (string, params) {
		switch step.tool() {
		case "open":
			return "browser_navigate", params{"url": "https://" + host + step.what}
		case "click":
			return "browser_click", params{"target": ref}
		case "type", "brief", "enter":
			return "browser_type", params{"target": ref, "text": step.text, "submit": step.tool() == "enter"}
		case "choose":
			return "browser_select_option", params{"target": ref, "values": []string{step.text}}
		case "look":
			return "browser_take_screenshot", params{}
		}
		return "browser_snapshot", params{}
	}
	s.rest = func(result string) []string {
		if file := snapshotFile.FindStringSubmatch(result); file != nil {
			return []string{testenv.ReadFile(b, filepath.Join(folder, file[1]))}
		}
		return nil
	}
	return s
}

func startToolServer(b *testing.B, cmd *exec.Cmd) *toolServer {
	stderr := new(testenv.Stream)
	cmd.Stderr, cmd.WaitDelay = stderr, time.Second
	b.Cleanup(func() {
		if b.Failed() {
			b.Log(stderr)
		}
	})
	start := time.Now()
	session, err := sdk.NewClient(&sdk.Implementation{Name: "bench"}, nil).Connect(b.Context(), &sdk.CommandTransport{Command: cmd}, nil)
	testenv.Check(b, err)
	return &toolServer{b: b, session: session, startMS: milliseconds(time.Since(start))}
}

func (s *toolServer) close() { _ = s.session.Close() }

// take makes a step's call, reads all that it has to show, and checks that the step was taken.
func (s *toolServer) take(step toolStep) toolCost {
	var ref string
	if step.role != "" {
		found := regexp.MustCompile(fmt.Sprintf(s.reference, step.role, step.what)).FindStringSubmatch(s.page)
		if found == nil {
			s.b.Fatalf("%s: no %s %q in:\n%s", step.name, step.role, step.what, s.page)
		}
		ref = found[1]
	}
	start := time.Now()
	result, picture := s.must(s.call(step, ref))
	whole := strings.Join(append([]string{result}, s.rest(result)...), "\n")
	cost := toolCost{milliseconds(time.Since(start)), result, whole}
	switch step.tool() {
	case "look":
		if size, err := png.DecodeConfig(bytes.NewReader(picture)); err != nil || size.Width != 1280 {
			s.b.Fatalf("the picture is %v (%v)", size, err)
		}
		return cost
	case "type", "brief": // Its result need not show the page.
		whole, _ = s.must(s.call(toolStep{name: "read"}, ""))
	}
	if s.page = whole; !strings.Contains(whole, step.shows) {
		s.b.Fatalf("%s: no %q in:\n%s", step.name, step.shows, whole)
	}
	return cost
}

func (s *toolServer) must(tool string, arguments params) (text string, picture []byte) {
	result, err := s.session.CallTool(s.b.Context(), &sdk.CallToolParams{Name: tool, Arguments: arguments})
	testenv.Check(s.b, err)
	for _, content := range result.Content {
		switch content := content.(type) {
		case *sdk.TextContent:
			text += content.Text
		case *sdk.ImageContent:
			picture = content.Data
		}
	}
	if result.IsError {
		s.b.Fatalf("%s %v: %s", tool, arguments, text)
	}
	return text, picture
}

// listTokens counts what a client gives its model: the server's instructions, and each tool's name, description and arguments.
func (s *toolServer) listTokens() int {
	list := []any{s.session.InitializeResult().Instructions}
	for tool, err := range s.session.Tools(s.b.Context(), nil) {
		testenv.Check(s.b, err)
		list = append(list, params{"name": tool.Name, "description": tool.Description, "input_schema": tool.InputSchema})
	}
	text, err := json.Marshal(list)
	testenv.Check(s.b, err)
	return countTokens(s.b, string(text))
}

var tokenizer = sync.OnceValues(func() (*tiktoken.Tiktoken, error) {
	tiktoken.SetBpeLoader(vocabulary.NewOfflineLoader())
	return tiktoken.GetEncoding(tiktoken.MODEL_O200K_BASE)
})

func countTokens(b *testing.B, text string) int {
	encoding, err := tokenizer()
	testenv.Check(b, err)
	return len(encoding.EncodeOrdinary(text))
}
