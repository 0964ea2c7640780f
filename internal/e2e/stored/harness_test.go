package stored

import (
	"debug/elf"
	"encoding/binary"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
	"sallyport/internal/testenv/operator"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const (
	shop     = "https://shop.test"
	password = "stored-test-password"
	page     = `<!doctype html><link rel=icon href="data:,">
<form method=post action=/session><label>Password <input id=password name=password type=password></label><button id=enter>Sign in</button></form>
<form method=post action=/order><label>Item <input id=item name=item></label><button id=pay>Pay now</button></form>`
)

var goal = map[string]any{"goal": "See the offers"}

// machine is a user's home with a state folder, and a site.
type machine struct {
	*testenv.Home
	t      *testing.T
	origin *testenv.Origin
}

func newMachine(t *testing.T) machine {
	return machine{testenv.NewHome(t), t, testenv.NewOrigin(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		_, _ = io.WriteString(w, page)
	}))}
}

// run wants a command to succeed and say each text.
func (m machine) run(line string, says ...string) string {
	m.t.Helper()
	return testenv.Run(m.t, m.Sallyport(m.t, strings.Fields(line)...), 0, says...)
}

func (m machine) serve(retries int) *cdptest.Serve {
	return cdptest.StartServe(m.t, fmt.Sprintf(`version: 1
name: shop
hosts: {write: [shop.test]}
credentials: [{secret: shop, host: shop.test}]
mcp: {flows: true}
limits: {retries: %d}
browser: {path: %s}
%s`, retries, testenv.HeadlessShell(m.t), m.origin.Upstream("shop.test")), "--state-dir", m.State())
}

func (m machine) fill(tab *cdptest.Session, field, text string) {
	tab.Eval(m.t, fmt.Sprintf(`document.getElementById(%q).focus()`, field))
	tab.Must(m.t, "Input.insertText", cdptest.Params{"text": text})
}

// signIn approves a sign-in with the vault's secret, which has to arrive.
func (m machine) signIn(tab *cdptest.Session) {
	tab.Navigate(m.t, shop+"/")
	tab.AwaitPaint(m.t)
	m.fill(tab, "password", "sallyport-shop-password")
	pressed, person := tab.StartClick(tab.Middle(m.t, "#enter")), operator.At(m.t, m.State())
	person.Approve(person.Await(nil).ID)
	testenv.Check(m.t, <-pressed)
	testenv.Contains(m.t, string(m.origin.WaitFor(m.t, testenv.WriteTo("/session")).Body), password)
}

// retry opens an undeclared host once, and then so many times again.
func retry(tab *cdptest.Session, times int) {
	for range 1 + times {
		_, _ = tab.Call("Page.navigate", cdptest.Params{"url": "https://elsewhere.test/"})
	}
}

type bearer string

func (b bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(b))
	return http.DefaultTransport.RoundTrip(r)
}

// connectMCP uses the token in the home folder. call returns the text of a tool that has to work.
func (m machine) connectMCP(s *cdptest.Serve) (call func(tool string, args map[string]any) string, end func()) {
	client := &http.Client{Transport: bearer(strings.TrimSpace(m.Read(m.t, "token")))}
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test", Version: "1"}, nil).
		Connect(m.t.Context(), &sdk.StreamableClientTransport{Endpoint: s.URL + "/mcp", HTTPClient: client}, nil)
	testenv.Check(m.t, err)
	return func(tool string, args map[string]any) string {
		m.t.Helper()
		result, err := session.CallTool(m.t.Context(), &sdk.CallToolParams{Name: tool, Arguments: args})
		testenv.Check(m.t, err)
		text := result.Content[0].(*sdk.TextContent).Text
		if result.IsError {
			m.t.Fatalf("%s: %s", tool, text)
		}
		return text
	}, func() { _ = session.Close() }
}

// buildFiles are the smallest build that can be installed: a program for x86-64 that only exits, beside a resource.
func buildFiles(t *testing.T) map[string][]byte {
	const base, headerSize, segmentSize = 0x400000, 64, 56
	exit := []byte{0xb8, 60, 0, 0, 0, 0x31, 0xff, 0x0f, 0x05} // mov eax, 60; xor edi, edi; syscall
	size := uint64(headerSize + segmentSize + len(exit))
	program, err := binary.Append(nil, binary.LittleEndian, struct {
		elf.Header64
		elf.Prog64
	}{
		elf.Header64{
			Ident: [16]byte{0x7f, 'E', 'L', 'F', 2, 1, 1}, Type: uint16(elf.ET_EXEC), Machine: uint16(elf.EM_X86_64), Version: 1,
			Entry: base + headerSize + segmentSize, Phoff: headerSize, Ehsize: headerSize, Phentsize: segmentSize, Phnum: 1,
		},
		elf.Prog64{Type: uint32(elf.PT_LOAD), Flags: uint32(elf.PF_R | elf.PF_X), Vaddr: base, Filesz: size, Memsz: size, Align: 0x1000},
	})
	testenv.Check(t, err)
	return map[string][]byte{"chrome": append(program, exit...), "icudtl.dat": nil}
}
