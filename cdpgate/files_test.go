package cdpgate_test

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"sallyport/cdpgate"
	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
	"sallyport/policy"
)

func TestUploadsComeOnlyFromAllowedFolders(t *testing.T) {
	allowed, elsewhere := t.TempDir(), t.TempDir()
	r := newRig(t, testenv.HeadlessShell(t), fmt.Sprintf("uploads: [%q]", allowed))
	secret := writeFile(t, elsewhere, "secret.txt", "secret")
	for _, err := range []error{
		os.Symlink(secret, filepath.Join(allowed, "link")),
		os.Mkdir(filepath.Join(allowed, "mixed"), 0o700),
		os.Symlink(secret, filepath.Join(allowed, "mixed", "link")),
		syscall.Mkfifo(filepath.Join(allowed, "fifo"), 0o600),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	page := r.NewPage(t, "https://app.test/?html=<input type=file><input type=file webkitdirectory>")
	input := func(n int) string {
		return cdptest.Field(page.Must(t, "Runtime.evaluate", params{"expression": fmt.Sprintf(`document.body.children[%d]`, n)}), "result", "objectId")
	}
	for _, path := range []string{
		secret, allowed + "/../" + filepath.Base(elsewhere) + "/secret.txt", allowed + "/link", allowed + "/mixed",
		allowed + "/fifo", allowed + "/missing", "secret.txt", writeFile(t, allowed+"-twin", "a.txt", "secret"),
	} {
		wantError(t, page, "DOM.setFileInputFiles", params{"objectId": input(0), "files": []string{path}}, "(upload)")
		wantError(t, page, "Input.dispatchDragEvent", params{
			"type": "drop", "x": 9, "y": 9, "data": params{"items": []any{}, "files": []string{path}, "dragOperationsMask": 1},
		}, "(upload)")
	}
	if got := page.Eval(t, "document.body.children[0].files.length"); got != 0.0 {
		t.Fatalf("the page has %v files", got)
	}

	receipt := writeFile(t, allowed, "trip/receipt 1.txt", "42 euros")
	for n, path := range []string{receipt, filepath.Dir(receipt)} {
		page.Eval(t, fmt.Sprintf(`void (window.got = new Promise(done => document.body.children[%d].onchange = e => done(e.target.files[0])))`, n))
		page.Must(t, "DOM.setFileInputFiles", params{"objectId": input(n), "files": []string{path}})
		if got := page.Eval(t, `got.then(async f => f.name + ": " + await f.text())`); got != "receipt 1.txt: 42 euros" {
			t.Errorf("the page read %q", got)
		}
	}
}

// download starts one in a new page of a browser context, and returns its last event.
func download(t *testing.T, c *cdptest.Client, context, address string) (state, path string) {
	t.Helper()
	target := params{"url": "about:blank"}
	if context != "" {
		target["browserContextId"] = context
	}
	page := c.Attach(t, cdptest.Field(c.Must(t, "Target.createTarget", target), "targetId"))
	page.Must(t, "Page.navigate", params{"url": address})
	id := cdptest.Field(c.WaitEvent(t, "Browser.downloadWillBegin", address), "guid")
	m, err := c.Wait(func(m cdptest.Message) bool {
		return m.Method == "Browser.downloadProgress" && cdptest.Field(m.Params, "guid") == id && cdptest.Field(m.Params, "state") != "inProgress"
	})
	if err != nil {
		t.Fatal(err)
	}
	return cdptest.Field(m.Params, "state"), cdptest.Field(m.Params, "filePath")
}

func wantFiles(t *testing.T, folder string, want int) {
	t.Helper()
	if entries, _ := os.ReadDir(folder); len(entries) != want {
		t.Errorf("%s holds %v, want %d files", folder, entries, want)
	}
}

func TestDownloadsLandOnlyFromAllowedHosts(t *testing.T) {
	bothBrowsers(t, func(t *testing.T, binary string) {
		r := newRig(t, binary, "downloads: [app.test]")
		created := cdptest.Field(r.Must(t, "Target.createBrowserContext", nil), "browserContextId")
		for i, context := range []string{"", created} {
			folder := filepath.Join(t.TempDir(), "new")
			setting := params{"behavior": "allow", "downloadPath": folder, "eventsEnabled": true}
			if context != "" {
				setting["browserContextId"] = context
			}
			r.Must(t, "Browser.setDownloadBehavior", setting)
			if state, _ := download(t, r.Client, context, fmt.Sprint("https://other.test/file", i)); state != "canceled" {
				t.Errorf("a download from another host is %s", state)
			}
			wantFiles(t, folder, 0)
			for n, name := range []string{"report.txt", "report (1).txt"} {
				_, path := download(t, r.Client, context, fmt.Sprintf("https://app.test/file%d%d", i, n))
				if content, _ := os.ReadFile(path); path != filepath.Join(folder, name) || string(content) != "the report" {
					t.Errorf("the download is %q at %s", content, path)
				}
			}
		}
		r.refused(t, policy.ReasonDownload, "other.test")
	})
}

func TestDownloadsStayOutOfFoldersThatAreNotTheClients(t *testing.T) {
	r := newRig(t, testenv.HeadlessShell(t), "downloads: [app.test]")
	stranger := r.connect(t, cdpgate.Client{})
	for i, c := range []struct {
		client *cdptest.Client
		folder string
	}{{r.Client, r.protected + "/below"}, {stranger, t.TempDir()}} {
		c.client.Must(t, "Browser.setDownloadBehavior", params{"behavior": "allow", "downloadPath": c.folder, "eventsEnabled": true})
		if state, _ := download(t, c.client, "", fmt.Sprint("https://app.test/file", i)); state != "canceled" {
			t.Errorf("a download to %s is %s", c.folder, state)
		}
		wantFiles(t, c.folder, 0)
	}
	r.Must(t, "Browser.setDownloadBehavior", params{"behavior": "default", "eventsEnabled": true})
	download(t, r.Client, "", "https://app.test/file2")
	wantFiles(t, r.unclaimed, 1)
}

func TestADownloadMayOpenANewTabAndSurvivesASecondClient(t *testing.T) {
	bothBrowsers(t, func(t *testing.T, binary string) {
		r := newRig(t, binary, "downloads: [app.test]")
		folder := t.TempDir()
		r.Must(t, "Browser.setDownloadBehavior", params{"behavior": "allow", "downloadPath": folder, "eventsEnabled": true})
		second := r.connect(t, cdpgate.Client{LocalFiles: true})
		second.Must(t, "Browser.setDownloadBehavior", params{"behavior": "allow", "downloadPath": folder, "eventsEnabled": true})
		wantError(t, &second.Session, "Browser.setDownloadBehavior", params{"behavior": "deny", "browserContextId": "NOPE"}, "context")
		page := r.NewPage(t, "https://app.test/")
		page.Eval(t, `void open("/file")`)
		for _, c := range []*cdptest.Client{r.Client, second} {
			c.WaitEvent(t, "Browser.downloadWillBegin", page.TargetID)
			c.WaitEvent(t, "Browser.downloadProgress", "completed")
		}
		wantFiles(t, folder, 1)

		page.Eval(t, `void open("/page?html=<img src=/no>")`)
		r.refused(t, policy.ReasonPopup, "/page")
		page.Eval(t, `void open("/drawing.svg?html=" + encodeURIComponent('<image href="/no/picture"/><script>fetch("/no/script")</script>'))`)
		r.refused(t, policy.ReasonPopup, "/drawing")
		page.Eval(t, `void open("/text.js?code=shown")`) // Only Chromium can tell that this is no file.
		r.refused(t, policy.ReasonPopup, "/text.js")
		r.neverArrived(t, "/no")
	})
}

func TestWithNoAllowedDownloadNoneIsSaved(t *testing.T) {
	r := newRig(t, testenv.HeadlessShell(t), "")
	folder := t.TempDir()
	r.Must(t, "Browser.setDownloadBehavior", params{"behavior": "allowAndName", "downloadPath": folder, "eventsEnabled": true})
	if state, _ := download(t, r.Client, "", "https://app.test/file"); state != "canceled" {
		t.Errorf("the download is %s", state)
	}
	r.refused(t, policy.ReasonDownload, "/file")
	wantFiles(t, folder, 0)
}
