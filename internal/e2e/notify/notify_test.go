package notify

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"

	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
	"sallyport/internal/testenv/operator"
)

const (
	key  = "whsec_aHVzaGh1c2hodXNoaHVzaGh1c2hodXNo"
	form = `<!doctype html><title>Shop</title><form method=post action=/order>
<button style="position:fixed;left:0;top:0;width:100px;height:100px">Pay for oolong</button><input name=item value=oolong style="margin:120px"></form>`
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestAQuestionIsAnnouncedAndItsLinkNeedsASession(t *testing.T) {
	verifier, err := standard.NewWebhook(key)
	testenv.Check(t, err)
	var notices testenv.Journal[string]
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch r.URL.Path {
		case "/hush/silent":
			<-r.Context().Done()
		case "/hush/gone":
			w.WriteHeader(http.StatusGone)
		default:
			if err := verifier.Verify(body, r.Header); err != nil {
				t.Error(err)
			}
			notices.Add(string(body))
		}
	}))
	t.Cleanup(receiver.Close)
	origin := testenv.NewOrigin(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, form) }))
	home := testenv.NewHome(t)
	keyFile := home.Write(t, "key", key)
	serve := cdptest.StartServe(t, fmt.Sprintf(`version: 1
name: shop
hosts: {write: [shop.test]}
browser: {path: %q}
commits: {hold: 1m}
allow: {uploads: [%q]}
notify:
  - {url: "%[3]s/hush/silent", format: slack}
  - {url: "%[3]s/hush/gone", format: slack}
  - {url_file: %q, secret_file: %q}
%s`, testenv.HeadlessShell(t), home.Dir, receiver.URL, home.Write(t, "url", receiver.URL+"/hush/sound"), keyFile, origin.Upstream("shop.test")), "--console", "127.0.0.1:0")
	testenv.Contains(t, serve.Metrics(t), `sallyport_webhooks_total{policy="shop",result="failed"} 0`)

	browser := serve.Connect(t)
	page := browser.NewPage(t, "https://shop.test/oolong?code=oolong")
	page.StartClick(50, 50)
	ctx, cancel := context.WithTimeout(t.Context(), testenv.Patience)
	defer cancel()
	body, err := notices.Wait(ctx, func(string) bool { return true })
	testenv.Check(t, err)
	var notice struct {
		Data struct{ Question, Run, Policy, Kind, Site, Link string }
	}
	testenv.Check(t, json.Unmarshal([]byte(body), &notice))
	person := operator.At(t, serve.StateDir)
	q, n := person.Await(nil), notice.Data
	console, linked := strings.CutSuffix(n.Link, "/questions/"+q.ID)
	if !linked || n.Question != q.ID || n.Run != q.Run || n.Policy != "shop" || n.Kind != "press" || n.Site != "shop.test" || strings.Contains(body, "oolong") {
		t.Fatalf("the notice of %s is %s", q.Raw, body)
	}
	testenv.Contains(t, q.Summary, "oolong")

	t.Run("the link", func(t *testing.T) {
		if status, shell := testenv.Get(t, n.Link); status != http.StatusOK || strings.Contains(shell, "oolong") || strings.Contains(shell, q.Run) {
			t.Errorf("the link gave %d: %s", status, shell)
		}
		for _, path := range []string{"questions", "questions/" + q.ID + "/picture", "events", "runs/" + q.Run} {
			if status, body := testenv.Get(t, console+"/api/v1/"+path); status != http.StatusUnauthorized {
				t.Errorf("%s gave %d: %s", path, status, body)
			}
		}
		visitor := cdptest.StartPlain(t, testenv.HeadlessShell(t)).NewPage(t, n.Link)
		shown := ""
		testenv.Eventually(t, "the page says how to sign in", func() bool {
			shown, _ = visitor.Eval(t, "document.body.innerText").(string)
			return strings.Contains(shown, "sallyport console")
		})
		if strings.Contains(shown, "oolong") || strings.Contains(shown, "shop.test") {
			t.Errorf("a visitor sees: %s", shown)
		}
	})

	serve.WaitLog(t, `webhook 2 of the policy "shop" did not take a notice: it answered 410`)
	person.Approve(q.ID)
	origin.WaitFor(t, func(a testenv.Arrival) bool { return a.Method == http.MethodPost })
	metrics := ""
	testenv.Eventually(t, "each notice is counted", func() bool {
		metrics = serve.Metrics(t)
		return strings.Contains(metrics, `policy="shop",result="delivered"} 1`) && !strings.Contains(metrics, `policy="shop",result="failed"} 0`)
	})

	t.Run("the key cannot be uploaded", func(t *testing.T) {
		page := browser.NewPage(t, "https://shop.test/upload")
		input := page.Must(t, "Runtime.evaluate", map[string]any{"expression": `document.body.innerHTML = "<input type=file>", document.body.firstChild`})
		for file, allowed := range map[string]bool{home.Write(t, "receipt", "1"): true, keyFile: false} {
			_, err := page.Call("DOM.setFileInputFiles", map[string]any{"objectId": cdptest.Field(input, "result", "objectId"), "files": []string{file}})
			if (err == nil) != allowed {
				t.Errorf("%s: %v", file, err)
			}
		}
	})

	home.Write(t, "key", "hush")
	testenv.Check(t, serve.Process.Signal(syscall.SIGHUP))
	serve.WaitLog(t, `webhook 3 of the policy "shop": notify.secret_file`)
	serve.Stop(t)
	if all := fmt.Sprint(serve.Stderr(), serve.Record(t), metrics); strings.Contains(all, "hush") || strings.Contains(all, receiver.URL) {
		t.Errorf("an address or a key got out:\n%s", all)
	}
}

func TestTheAgentCannotReadAWebhooksFiles(t *testing.T) {
	home := testenv.NewHome(t)
	receiver := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(receiver.Close)
	home.Write(t, "url", receiver.URL+"/hush")
	home.Write(t, "key", key)
	home.Write(t, "other", "readable")
	home.Write(t, "policy.yaml", fmt.Sprintf("version: 1\nname: shop\nhosts: {read: [shop.test]}\nbrowser: {path: %q}\nnotify: [{url_file: url, secret_file: key}]\n", testenv.HeadlessShell(t)))
	run := home.RunLine(t, []string{"sh", "-c", "cat url key other; echo changed > url; rm key; true"})
	for range 2 { // The second start needs both files as they were.
		if out := testenv.Run(t, home.Command(t, run...), 123, "readable", "no_browser"); strings.Contains(out, "hush") || strings.Contains(out, key) {
			t.Fatal("the agent read a webhook's file")
		}
	}
	home.Write(t, "url", "hush")
	if out := testenv.Run(t, home.Command(t, run...), 125, "notify.url_file"); strings.Contains(out, "readable") || strings.Contains(out, "hush") {
		t.Error("the agent ran, or the bad address was shown")
	}
}
