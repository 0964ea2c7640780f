package connect

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"sallyport/internal/testenv"
)

// playwright is a program whose body has fs, a browser and a page at the shop.
func playwright(t *testing.T, body string) []string {
	return testenv.Playwright(t, `
		const fs = require("fs"), browser = await chromium.launch(), page = await browser.newPage();
		await page.goto("https://shop.test/");
		`+body+`
		await browser.close();`)
}

func TestDownloadsLandOnTheAgentsSide(t *testing.T) {
	s := newSite(t, "allow: {downloads: [shop.test]}")
	s.connect(t, []string{"--state-dir", "state"}, playwright(t, `
		const fetch = () => page.evaluate(() => Object.assign(document.createElement("a"),
			{download: "a.txt", href: URL.createObjectURL(new Blob(["tea".repeat(1e6)]))}).click());
		const [download] = await Promise.all([page.waitForEvent("download"), fetch()]);
		console.log("whole:", fs.readFileSync(await download.path(), "utf8") === "tea".repeat(1e6));

		const cdp = await browser.newBrowserCDPSession();
		const {targetInfo: {browserContextId}} = await (await page.context().newCDPSession(page)).send("Target.getTargetInfo");
		fs.symlinkSync("state", "link");
		for (const folder of ["new/folder", "state/new", "link"]) {
			await cdp.send("Browser.setDownloadBehavior", {behavior: "allow", browserContextId, eventsEnabled: true, downloadPath: process.cwd() + "/" + folder});
			const ended = new Promise((done) => cdp.on("Browser.downloadProgress", (p) => p.state === "inProgress" || done(p.state)));
			await fetch();
			console.log(folder, await ended);
		}`)...).finish(0, "whole: true", "new/folder completed", "state/new canceled", "link canceled", "one of Sallyport's own")
	info, err := os.Stat(s.Path("new/folder/a.txt"))
	testenv.Check(t, err)
	if owner := info.Sys().(*syscall.Stat_t).Uid; info.Size() != 3e6 || agentUser() != nil && owner != testenv.OtherUser {
		t.Errorf("uid %d wrote %d bytes", owner, info.Size())
	}
	for _, path := range []string{"state/new", "state/a.txt"} {
		if _, err := os.Stat(s.Path(path)); err == nil {
			t.Errorf("%s was written", path)
		}
	}
}

func TestUploadsComeFromTheAgentsSide(t *testing.T) {
	uploads, err := os.MkdirTemp("", "uploads")
	testenv.Check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(uploads) })
	testenv.Check(t, os.Chmod(uploads, 0o777))
	testenv.Check(t, os.WriteFile(filepath.Join(uploads, "token"), []byte(token), 0o644))
	testenv.Check(t, os.WriteFile(filepath.Join(uploads, "services"), []byte("not the agent's"), 0o600))
	s := newSite(t, fmt.Sprintf("allow: {uploads: [%q]}", uploads))
	says := []string{"file: a.txt 3000000", "folder: sub/b.txt 1,sub/deep/c.txt 0", "token: refused", "link: refused", "outside: refused", "(upload)"}
	s.connect(t, []string{"--token-file", filepath.Join(uploads, "token")}, playwright(t, fmt.Sprintf("const up = %q;", uploads+"/")+`
		fs.mkdirSync(up + "sub/deep", {recursive: true});
		for (const [name, text] of [["a.txt", "tea".repeat(1e6)], ["sub/b.txt", "b"], ["sub/deep/c.txt", ""]]) fs.writeFileSync(up + name, text);
		fs.symlinkSync(process.cwd() + "/origin.pem", up + "link");
		await page.setContent("<input id=file type=file><input id=folder type=file webkitdirectory>");
		for (const [id, path] of [["file", "a.txt"], ["folder", "sub"]]) {
			await page.setInputFiles("#" + id, up + path);
			console.log(id + ":", await page.$eval("#" + id, async (input) => (await Promise.all([...input.files].map(
				async (f) => (f.webkitRelativePath || f.name) + " " + (await f.text()).length))).sort().join()));
		}
		const cdp = await page.context().newCDPSession(page); // setInputFiles would retry a refusal.
		const {result: {objectId}} = await cdp.send("Runtime.evaluate", {expression: "file"});
		for (const [name, path] of Object.entries({token: up + "token", link: up + "link", services: up + "services", outside: process.cwd() + "/origin.pem"}))
			console.log(name + ":", await cdp.send("DOM.setFileInputFiles", {objectId, files: [path]}).then(() => "attached", () => "refused"));
		`)...).finish(0, says...)
	if agentUser() != nil { // The service's user could have read it.
		s.wantRecord(t, `"upload"`, "services cannot be read", "permission denied")
	}
}
