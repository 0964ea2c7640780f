package parity

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"strings"
	"testing"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
)

func optionsSite(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/html")
	body := ""
	switch r.URL.Path {
	case "/go":
		http.Redirect(w, r, r.URL.Query().Get("to"), http.StatusFound)
	case "/eager":
		body = `<script>first = navigator.permissions.query({name: "geolocation"}).then(p => p.state)</script>`
	case "/framed":
		body = `<iframe src="https://app.test/" allow=geolocation></iframe>`
	case "/strict":
		w.Header().Set("Content-Security-Policy", "script-src 'none'")
		body = `<script>ran = true</script>`
	case "/scripted":
		body = `<body>off<script>document.body.innerText = "on"</script>`
	case "/private":
		user, password, signedIn := r.BasicAuth()
		if !signedIn {
			w.Header().Set("WWW-Authenticate", `Basic realm="app"`)
			w.WriteHeader(http.StatusUnauthorized)
		}
		body = fmt.Sprintln(user, password, r.Header.Get("X-Extra"), r.UserAgent(), r.Header.Get("Accept-Language"))
	}
	_, _ = io.WriteString(w, "<!doctype html>"+body)
}

func optionsPolicy(origin *testenv.Origin, browser string) string {
	hosts := []string{"app.test", "other.test"}
	for _, name := range "abcdefg" {
		hosts = append(hosts, string(name)+".wild.test")
	}
	return `version: 1
name: options
commits: {mode: refuse}
hosts: {allow_wildcards: true, allow_ports: [8443], read: [app.test, "app.test:8443", other.test, "*.wild.test"]}
allow: {permissions: [app.test, "*.wild.test"]}
browser: {path: ` + browser + "}\n" + origin.Upstream(hosts...)
}

func optionCases(output string) map[string]string {
	cases := map[string]string{}
	for line := range strings.Lines(output) {
		if rest, found := strings.CutPrefix(line, "case "); found {
			name, result, _ := strings.Cut(strings.TrimSpace(rest), ": ")
			cases[name] = result
		}
	}
	return cases
}

func TestClientOptionsWorkAsInPlainChromium(t *testing.T) {
	for _, c := range []struct {
		client, browser string
		headless        bool
		unlisted        string            // what a host outside allow.permissions gets, which is the one difference
		control         map[string]string // shows that the options did something
	}{
		{"playwright", testenv.HeadlessShell(t), true, `["denied","denied"]`, map[string]string{
			"a.wild.test": `[52.5,"copied"]`, "after a redirect": `"granted"`, "cleared": `["prompt","prompt"]`,
			"an origin's own comes first": `"denied"`, "headers": `"ada secret yes Custom/1 fr-CA"`, "har": "true",
		}},
		{"puppeteer", testenv.Chromium(t), false, `"denied"`, map[string]string{
			"agent": `"Chrome"`, "one origin": `[52.5,"copied"]`, "denied again": `["denied","granted"]`, "camera": "1",
		}},
	} {
		t.Run(c.client, func(t *testing.T) {
			origin, home := testenv.NewOrigin(t, http.HandlerFunc(optionsSite)), testenv.NewHome(t)
			program := func(options cdptest.Params, flags ...string) []string {
				options["headless"], options["args"] = c.headless, append(flags, "--use-fake-device-for-media-stream")
				encoded, err := json.Marshal(options)
				testenv.Check(t, err)
				return testenv.Node(t, c.client+"-options.js", string(encoded))
			}
			plain := optionCases(testenv.Run(t, home.Command(t, program(cdptest.Params{"executablePath": c.browser},
				append(origin.ChromiumFlags(), "--no-sandbox", "--ozone-platform=headless", "--deny-permission-prompts")...)...), 0))
			for name, want := range c.control {
				if plain[name] != want {
					t.Errorf("%s: plain Chromium gives %s, not %s", name, plain[name], want)
				}
			}
			testenv.Contains(t, plain["environment"], "-330") // as in Kathmandu in 1970
			testenv.Contains(t, plain["other.test"], "52.5")

			keys := home.Path("keys.log")
			unsafe := cdptest.Params{"SSLKEYLOGFILE": keys, "https_proxy": "http://127.0.0.1:1", "LD_LIBRARY_PATH": home.Dir, "API_KEY": "hunter2"}
			output := testenv.Run(t, home.Guarded(t, optionsPolicy(origin, c.browser), program(cdptest.Params{"env": unsafe})), 0)
			want, guarded := maps.Clone(plain), optionCases(output)
			want["other.test"] = c.unlisted
			for name := range want {
				if guarded[name] != want[name] {
					t.Errorf("%s: got %s, want %s", name, guarded[name], want[name])
				}
			}
			for text, times := range map[string]int{
				"left out of the browser's environment: LD_LIBRARY_PATH SSLKEYLOGFILE https_proxy;": 1,
				"https://other.test gets none of the permissions":                                   1,
				"every certificate is still verified":                                               1,
				"watch it at http://127.0.0.1:":                                                     map[bool]int{false: 1}[c.headless],
				" 0 blocked":                                                                        1,
				"hunter2":                                                                           0,
			} {
				if got := strings.Count(output, text); got != times {
					t.Errorf("%q was said %d times, want %d", text, got, times)
				}
			}
			if _, err := os.Stat(keys); err == nil {
				t.Error("the browser logged its keys")
			}
		})
	}
}

func TestBrowserUseGetsAWindowAndItsDefaultPermissions(t *testing.T) {
	origin := testenv.NewOrigin(t, http.HandlerFunc(optionsSite))
	testenv.Run(t, testenv.NewHome(t).Guarded(t, optionsPolicy(origin, testenv.Chromium(t)), testenv.Python(t, "browser_use_options.py")), 0,
		"case a.wild.test: granted Chrome", "case other.test: prompt Chrome", "case screenshot: PNG", "watch it at")
}

func TestAHeadedBrowserOpensNothingOfItsOwnAndNeverWaitsOnADialog(t *testing.T) {
	origin, home := testenv.NewOrigin(t, http.HandlerFunc(optionsSite)), testenv.NewHome(t)
	testenv.Run(t, home.Guarded(t, optionsPolicy(origin, testenv.Chromium(t)), testenv.Playwright(t, `
		const browser = await chromium.launch({headless: false});
		const page = await browser.newPage({viewport: null});
		await page.goto("https://app.test/");
		const session = await page.context().newCDPSession(page);
		await page.evaluate(() => { keys = []; onkeydown = (event) => { keys.push(event.key) } });
		for (const [key, number, modifiers] of [["F1", 112, 0], ["F12", 123, 0], ["t", 84, 2], ["n", 78, 2]]) {
			await session.send("Input.dispatchKeyEvent", {type: "rawKeyDown", key, modifiers, windowsVirtualKeyCode: number, nativeVirtualKeyCode: number});
		}
		await page.mouse.click(10, 10, {button: "right"});
		console.log("page:", await page.evaluate(async () => [keys, screen.width, print(), await Notification.requestPermission(),
			await navigator.mediaDevices.getDisplayMedia().catch((error) => error.name)].join(" ")));
		console.log("pdf:", (await page.pdf()).toString("latin1", 0, 4));
		await page.goto("https://app.test/last");
		await browser.close();`)), 0, "page: F1,F12,t,n 1920  denied NotAllowedError", "pdf: %PDF", " 0 blocked")
}

func TestTheShellSaysThatItCannotBeHeaded(t *testing.T) {
	origin := testenv.NewOrigin(t, nil)
	launch := []string{"sh", "-c", `: | "$CHROME_PATH" --remote-debugging-pipe 3<&0 4>&1 | cat`}
	testenv.Run(t, testenv.NewHome(t).Guarded(t, optionsPolicy(origin, testenv.HeadlessShell(t)), launch, "--console="), 0,
		"is the headless shell, so it runs headless", "the console is off")
}

func TestALaunchAtAServiceHasTheAgentsTimeZone(t *testing.T) {
	serve := cdptest.StartServe(t, optionsPolicy(testenv.NewOrigin(t, nil), testenv.HeadlessShell(t)))
	// The launch differs from the service's warm browser in nothing but its environment.
	testenv.Run(t, testenv.NewHome(t).Sallyport(t, append([]string{"run", "--connect", serve.URL, "--"}, testenv.Playwright(t, `
		const context = await chromium.launchPersistentContext("", {
			ignoreDefaultArgs: true, args: ["--headless", "--remote-debugging-pipe"], env: {...process.env, TZ: "Asia/Tokyo", SSLKEYLOGFILE: "keys"},
		});
		console.log("offset", await (await context.newPage()).evaluate(() => new Date(0).getTimezoneOffset()));
		await context.close();`)...)...), 0, "offset -540", "left out of the browser's environment: SSLKEYLOGFILE")
}
