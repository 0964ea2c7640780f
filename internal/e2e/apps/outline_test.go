package apps

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
	"sallyport/internal/testenv/webapp"
	"sallyport/internal/tools/outline"
)

// tours lists pages by title and path. The first is the sign-in page, and the rest are read signed in.
var tours = map[string][][2]string{
	"dokuwiki": {{"sign-in", "/doku.php?do=login"}, {"article", "/doku.php?id=travel"}, {"editor", "/doku.php?id=travel&do=edit"},
		{"search", "/doku.php?do=search&q=travel"}, {"administration", "/doku.php?do=admin"}},
	"django": {{"sign-in", "/admin/login/?next=/admin/"}, {"index", "/admin/"}, {"user list", "/admin/auth/user/"},
		{"user form", "/admin/auth/user/3/change/"}, {"deletion", "/admin/auth/group/1/delete/"}},
	"gitea": {{"sign-in", "/user/login"}, {"dashboard", "/"}, {"repository", "/ada/engine"}, {"issue list", "/ada/engine/issues"},
		{"issue", "/ada/engine/issues/1"}, {"settings", "/ada/engine/settings"}},
}

// unreached asks the DOM alone which controls a pointer can hit, and lists those that the outline has not marked.
const unreached = `(() => {
	const roles = "button link checkbox radio switch tab menuitem option combobox textbox".split(" ").map((r) => "[role=" + r + "]");
	const all = document.querySelectorAll("a[href], button, input, select, textarea, summary, [onclick], [contenteditable=true]," + roles);
	const visible = [...all].filter((e) => {
		e.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
		return e.checkVisibility({ visibilityProperty: true, opacityProperty: e.type !== "checkbox" && e.type !== "radio" }) &&
			[...e.getClientRects()].some((r) => r.width > 1 && r.height > 1 &&
				e.contains(document.elementFromPoint(r.x + r.width / 2, r.y + r.height / 2)));
	});
	return JSON.stringify({ Visible: visible.length, Lost: visible.filter((e) => !e.inOutline).map((e) => e.outerHTML.slice(0, 300)) });
})()`

type outlineSession struct{ *cdptest.Session }

func (s outlineSession) Call(_ context.Context, method string, params, result any) error {
	raw, err := s.Session.Call(method, params)
	if err != nil {
		return err
	}
	return json.Unmarshal(raw, result)
}

// A sharedTab is one tab that Playwright MCP and the outline both read.
type sharedTab struct {
	*cdptest.Session
	playwright *sdk.ClientSession
}

func shareTab(t *testing.T, app *webapp.App) sharedTab {
	const port = "9333" // free, in the test's own network namespace
	client := cdptest.StartPlain(t, testenv.Chromium(t), append(app.Front.ChromiumFlags(), "--remote-debugging-port="+port, "--window-size=1280,800")...)
	var targets struct {
		TargetInfos []struct{ TargetID, Type string }
	}
	tab := client.NewPage(t, "")
	testenv.Check(t, json.Unmarshal(client.Must(t, "Target.getTargets", nil), &targets))
	for _, other := range targets.TargetInfos {
		if other.Type == "page" && other.TargetID != tab.TargetID {
			client.Must(t, "Target.closeTarget", cdptest.Params{"targetId": other.TargetID})
		}
	}
	argv := testenv.Node(t, "node_modules/@playwright/mcp/cli.js", "--cdp-endpoint", "http://127.0.0.1:"+port)
	server := exec.Command(argv[0], argv[1:]...)
	server.Dir = t.TempDir()
	server.Env = append(os.Environ(), "HOME="+server.Dir)
	playwright, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), &sdk.CommandTransport{Command: server}, nil)
	testenv.Check(t, err)
	t.Cleanup(func() { _ = playwright.Close() })
	return sharedTab{tab, playwright}
}

var snapshotBlock = regexp.MustCompile("(?s)```yaml\n(.*)\n```")

// snapshot returns Playwright MCP's tree alone, without the address and title around it.
func (s sharedTab) snapshot(t *testing.T) string {
	result, err := s.playwright.CallTool(t.Context(), &sdk.CallToolParams{Name: "browser_snapshot", Arguments: map[string]any{}})
	testenv.Check(t, err)
	text := result.Content[0].(*sdk.TextContent).Text
	block := snapshotBlock.FindStringSubmatch(text)
	if block == nil || !strings.Contains(text, s.Eval(t, "location.href").(string)) {
		t.Fatalf("no snapshot of this tab in: %s", text)
	}
	return block[1]
}

// outline returns all pages, and marks in the DOM each element whose reference they show.
func (s sharedTab) outline(t *testing.T) string {
	o, err := outline.Read(t.Context(), []outline.Frame{{ID: s.TargetID, Session: outlineSession{s.Session}}}, 1)
	testenv.Check(t, err)
	var text string
	for n := range o.Pages() {
		text += o.Page(n+1) + "\n"
	}
	for _, e := range o.Elements() {
		if found := o.Find(e.Locator); len(found) != 1 || !strings.Contains(text, "["+e.Ref+"]") {
			t.Errorf("%s is not shown, or %s finds %d elements", e.Ref, e.Locator, len(found))
		}
		object := cdptest.Field(s.Must(t, "DOM.resolveNode", cdptest.Params{"backendNodeId": e.Backend}), "object", "objectId")
		s.Must(t, "Runtime.callFunctionOn", cdptest.Params{"objectId": object, "functionDeclaration": "function () { (this.control ?? this).inOutline = true }"})
	}
	return text
}

func (s sharedTab) signIn(t *testing.T) {
	s.Eval(t, fmt.Sprintf(`{
		const password = document.querySelector("[type=password]");
		password.form.querySelector("[type=text]").value = %q;
		password.value = %q;
		fetch(password.form.getAttribute("action") || location.href, { method: "POST", body: new URLSearchParams(new FormData(password.form)) }).then(() => {});
	}`, webapp.User, webapp.Password))
}

func TestOutlineIsHalfOfPlaywrightsSnapshotAndReachesEveryControl(t *testing.T) {
	eachOf(t, func(k task) bool { return tours[k.name] != nil }, func(t *testing.T, task task, app *webapp.App) {
		tab := shareTab(t, app)
		for i, page := range tours[task.name] {
			tab.Navigate(t, "https://"+app.Host+page[1])
			if i > 0 && tab.Eval(t, `/logout/.test(document.body.innerHTML)`) != true {
				t.Fatalf("%s: not signed in", page[0])
			}
			// Scripts go on building some pages after they have loaded.
			var theirs, ours string
			testenv.Eventually(t, "the page to rest", func() bool {
				theirs, ours = tab.snapshot(t), tab.outline(t)
				return theirs == tab.snapshot(t)
			})
			var controls struct {
				Visible int
				Lost    []string
			}
			testenv.Check(t, json.Unmarshal([]byte(tab.Eval(t, unreached).(string)), &controls))
			t.Logf("| %s, %s | %d | %d | %d%% | %d | %d of %d |", task.title, page[0], len(theirs), len(ours), (100*len(ours)+len(theirs)/2)/len(theirs),
				len(strings.Fields(ours)), controls.Visible-len(controls.Lost), controls.Visible)
			if 2*len(ours) > len(theirs) || len(controls.Lost) > 0 || controls.Visible == 0 {
				t.Errorf("%s: the outline is too large, or lacks %q:\n%s", page[0], controls.Lost, ours)
			}
			if i == 0 {
				tab.signIn(t)
			}
		}
	})
}
