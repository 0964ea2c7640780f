package clients

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
)

// profileSteps gives a Playwright program `browse`, which opens addresses in a profile folder.
const profileSteps = `const fs = require("fs");
	const browse = async (folder, ...addresses) => {
		const context = await chromium.launchPersistentContext(folder);
		for (const address of addresses) await context.pages()[0].goto("https://" + address);
		await context.close();
	};`

func (d *fixture) playwright(steps string) string {
	d.Helper()
	return testenv.Run(d, d.Command(d, d.RunLine(d, testenv.Playwright(d, profileSteps+steps))...), 0)
}

func (d *fixture) editPolicy(from, to string) {
	d.Write(d, "policy.yaml", strings.Replace(d.Read(d, "policy.yaml"), from, to, 1))
}

func (d *fixture) wantSignedIn(path string, want bool) {
	d.Helper()
	if cookie := d.arrival("app.test", path).Header.Get("Cookie"); strings.Contains(cookie, session) != want {
		d.Errorf("%s arrived with the cookie %q; signed in should be %v", path, cookie, want)
	}
}

func (d *fixture) lines(kind string) []cdptest.Line {
	return slices.DeleteFunc(cdptest.Record(d, d.State()), func(line cdptest.Line) bool { return line.Type != kind })
}

// wantNoKeptProfile is for a client that names no folder, and so makes a throw-away one.
func (d *fixture) wantNoKeptProfile() {
	d.Helper()
	for _, line := range d.lines("browser_start") {
		if folder := line.Detail("profile"); folder != "" {
			d.Errorf("a profile was kept for the throw-away folder %s", folder)
		}
	}
}

// listing changes whenever anything in a folder does.
func (d *fixture) listing(folder string) (text string) {
	testenv.Check(d, filepath.Walk(d.Path(folder), func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			text += fmt.Sprintln(path, info.Size(), info.ModTime())
		}
		return err
	}))
	return text
}

func TestALoginLastsAsLongAsItsFolder(t *testing.T) {
	d := newFixture(t, appPolicy+testenv.AnyBrowser(t))
	const folders = `const temporary = require("os").tmpdir() + "/mine";`
	testenv.Contains(t, d.playwright(folders+`
		await browse(temporary, "app.test/sign-in");
		await browse("relative", "app.test/sign-in");`), "has no logins under this policy yet")
	if files, _ := os.ReadDir(d.Path("relative")); len(files) > 0 {
		t.Errorf("the agent can read %v", files)
	}

	d.editPolicy("name: clients", "name: other")
	d.playwright(`await browse("relative", "app.test/other-policy"); await browse("relative", "app.test/", "sso.test/")`)
	d.wantSignedIn("/other-policy", false)
	if armed := d.lines("breaker"); len(armed) > 0 {
		t.Errorf("a profile with no login activated the guard: %+v", armed)
	}

	d.editPolicy("name: other", "name: clients")
	d.playwright(folders + `
		await browse(temporary, "app.test/next-run");
		fs.rmdirSync("relative");
		await browse("relative", "app.test/made-again", "sso.test/");
		fs.rmdirSync(temporary);`)
	d.wantSignedIn("/next-run", true)
	d.wantSignedIn("/made-again", false)
	if len(d.lines("breaker")) != 1 {
		t.Error("a kept login and a page from another host did not activate the guard")
	}
	if left, _ := filepath.Glob(d.Path("state/profiles/*")); len(left) != 1 {
		t.Errorf("want only the profile of the folder that is left, got %v", left)
	}
}

func TestAProfileInTheFolderIsCopiedOnlyOnRequestAndNeverChanged(t *testing.T) {
	d := newFixture(t, appPolicy+"browser: {path: "+testenv.HeadlessShell(t)+"}")
	testenv.Run(t, d.Command(t, testenv.Playwright(t, fmt.Sprintf(`
		const context = await chromium.launchPersistentContext("theirs", {executablePath: %q, args: %q.split("|")});
		await context.pages()[0].goto("https://app.test/sign-in");
		await context.close();`, testenv.HeadlessShell(t), strings.Join(d.origin.ChromiumFlags(), "|")))...), 0)
	testenv.Check(t, os.CopyFS(d.Path(".config/chromium"), os.DirFS(d.Path("theirs"))))
	before := d.listing("theirs") + d.listing(".config/chromium")

	// Puppeteer asks for a port, which Chromium would announce in the folder.
	testenv.Contains(t, d.playwright(`
		const puppeteer = await import(process.argv[1] + "/../puppeteer/lib/puppeteer/puppeteer.js");
		const browser = await puppeteer.launch({userDataDir: "theirs"});
		await (await browser.pages())[0].goto("https://app.test/default");
		await browser.close();`), "holds another browser's profile", "profile: keep")
	d.wantSignedIn("/default", false)

	d.editPolicy("browser: {", "browser: {profile: keep, ")
	testenv.Contains(t, d.playwright(`await browse("theirs", "app.test/keep"); await browse(".config/chromium", "app.test/personal")`),
		"is copied to the state folder", "a person's own browser profile")
	d.wantSignedIn("/keep", true)
	d.wantSignedIn("/personal", false)
	if after := d.listing("theirs") + d.listing(".config/chromium"); after != before {
		t.Errorf("the folders changed from\n%s\nto\n%s", before, after)
	}
}

func TestAProfileOutsideTheWorkingFolder(t *testing.T) {
	d := newFixture(t, appPolicy+testenv.AnyBrowser(t))
	d.Write(t, ".agent/profiles/work/chrome/note", "")
	const folders = `const folders = {hidden: ".agent/profiles/work/chrome", granted: ".new/profile", fleeting: "/dev/shm/profile"};`
	run := func(steps string) string {
		return testenv.Run(t, d.Command(t, d.RunLine(t, testenv.Playwright(t, profileSteps+folders+steps), "--agent-write", ".new/profile")...), 0)
	}
	testenv.Contains(t, run(`await Promise.all(Object.values(folders).map(folder => browse(folder, "app.test/sign-in")))`), "ends with this run")
	run(`await Promise.all(Object.entries(folders).map(([name, folder]) => browse(folder, "app.test/" + name)))`)
	for path, kept := range map[string]bool{"/hidden": true, "/granted": true, "/fleeting": false} {
		d.wantSignedIn(path, kept)
	}
	testenv.Run(t, d.Command(t, d.RunLine(t, []string{agentBrowser(t), "--profile", d.Path(".agent/profiles"), "open", "https://app.test"})...), 1, "give --agent-write")
}

func TestABrowserThatIsClosedForItsProfilesSizeIsNotOK(t *testing.T) {
	t.Parallel()
	d := newFixture(t, appPolicy+testenv.AnyBrowser(t))
	agent := testenv.Start(t, d.Command(t, d.RunLine(t, testenv.Playwright(t, `
		const context = await chromium.launchPersistentContext("profile");
		console.log("launched");
		await context.waitForEvent("close");`))...))
	agent.Output.Next(t, "launched")
	profiles, _ := filepath.Glob(d.Path("state/profiles/*/*/Default"))
	for _, folder := range profiles {
		testenv.Check(t, errors.Join(os.WriteFile(folder+"/grown", nil, 0o600), os.Truncate(folder+"/grown", 1100<<20)))
	}
	agent.Exits(t, 123, "browser_failed", "(limit)")
}

func TestAProfileIsPrivateOnlyForHostsThatItHoldsDataFor(t *testing.T) {
	d := newFixture(t, "hosts: {read: [app.test, docs.test, sso.test], private: [sso.test]}\ncommits: {timeout: 10ms}\n"+testenv.AnyBrowser(t))
	// Both profiles are used by a run that holds something private.
	d.playwright(`await browse("empty", "sso.test/");
		const context = await chromium.launchPersistentContext("token");
		await context.pages()[0].goto("https://app.test/");
		await context.pages()[0].evaluate(() => localStorage.token = "1");
		await context.close();`)
	d.playwright(`await browse("empty", "docs.test/", "app.test/", "docs.test/?unarmed")`)
	output := d.playwright(`const context = await chromium.launchPersistentContext("token");
		for (const address of ["docs.test/", "app.test/", "app.test/own?d=1", "docs.test/leak?d=1"])
			await context.pages()[0].goto("https://" + address).catch((error) => console.log(error.message));
		await context.close();`)
	testenv.Contains(t, output, "(exfiltration)", "[[app.test, docs.test]]")
	if d.arrival("app.test", "/own"); len(d.arrivals("docs.test", "/leak")) > 0 {
		t.Error("a page that the profile's token opened could be sent to another host")
	}
}
