package agentbox

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/operator"
)

const session = "CANARY41c9"

func site(w http.ResponseWriter, r *http.Request) {
	switch r.URL.Path {
	case "/enter":
		w.Header().Set("Set-Cookie", "sid="+session+"-1; Secure; HttpOnly; Path=/")
	case "/renew":
		w.Header().Set("Set-Cookie", "sid="+session+"-2; Secure; HttpOnly; Path=/; Max-Age=600")
	case "/away":
		http.Redirect(w, r, "https://docs.test/landed", http.StatusFound)
		return
	case "/file.desktop":
		w.Header().Set("Content-Disposition", "attachment")
		_, _ = io.WriteString(w, "a file")
		return
	}
	w.Header().Set("Content-Type", "text/html")
	_, _ = io.WriteString(w, `<link rel=icon href="data:,"><button onclick="fetch('/routed', {method: 'POST', body: 'item=7',
		headers: {Authorization: 'Bearer token'}}).then(r => document.title = r.status)">Refresh</button>`)
}

func (h *home) wantCookie(path, want string) {
	h.Helper()
	arrived := h.origin.Matching(func(a testenv.Arrival) bool { return a.Path == path })
	if len(arrived) != 1 || arrived[0].Header.Get("Cookie") != want {
		h.Errorf("%s: want one request with the cookie %q, got %v", path, want, arrived)
	}
}

func TestPlaywrightsOwnRequestsGoThroughTheGate(t *testing.T) {
	for name, program := range map[string][]string{"Node": testenv.Node(t, "playwright-requests.js"), "Python": testenv.Python(t, "playwright_requests.py")} {
		t.Run(name, func(t *testing.T) {
			h := newHome(t, nil, "")
			out, _ := testenv.Try(t, h.boxed(append([]string{"--read-only"}, program...)...))
			testenv.Contains(t, out, "read 200", "post 403", "routed 403", "undeclared failed", "--agent-host evil.test")
			h.wantArrivals("/enter", "/read", "/renew", "/after")
			h.wantCookie("/read", "sid="+session+"-1")
			h.wantCookie("/after", "sid="+session+"-2")
			if strings.Contains(out, session) || !strings.Contains(out, "sid=sallyport-hidden-") {
				t.Errorf("the agent saw a session, or no stand-in:\n%s", out)
			}

			h = newHome(t, nil, "")
			agent, person := testenv.Start(t, h.boxed(program...)), operator.At(t, h.Path("var/state"))
			for _, path := range []string{"/post", "/routed"} {
				q := person.Await(func(q operator.Question) bool { return strings.Contains(q.Summary, path) })
				h.origin.WantCount(t, 0, testenv.WriteTo(path))
				testenv.Contains(t, strings.Join(q.Warnings, " "), "The agent's own program sends this")
				if path == "/routed" && !strings.Contains(q.Summary, `After "Refresh"`) || q.Value("item") == "" && path == "/post" {
					t.Errorf("the question is %+v", q)
				}
				person.Approve(q.ID)
			}
			agent.Exits(t, 0, "post 200", "routed 200")
			h.wantCookie("/post", "sid="+session+"-2")
			h.wantCookie("/routed", "sid="+session+"-2")
			testenv.Contains(t, h.report(), "Sent: 2")
			if slices.Contains(h.origin.Handshakes(), "evil.test") {
				t.Error("an undeclared host was reached")
			}
		})
	}
}

// Playwright takes this Cookie header from the paused request, and has listed no cookie before.
func TestARoutedPageIsSignedInFromItsFirstRequest(t *testing.T) {
	h := newHome(t, nil, "")
	out := testenv.Run(h, h.boxed(testenv.Playwright(t, `
		const browser = await chromium.launch(), page = await browser.newPage();
		await page.goto("https://shop.test/enter");
		await page.evaluate(() => { document.cookie = "theme=dark"; });
		await page.route("**/*", async route => {
			console.log(await route.request().allHeaders());
			if (route.request().url().endsWith("/after")) await route.fetch({url: "https://docs.test/moved"});
			await route.fulfill({response: await route.fetch()});
		});
		for (const path of ["first", "renew", "after"]) await page.goto("https://shop.test/" + path);
		await browser.close();`)...), 0)
	h.wantCookie("/first", "sid="+session+"-1; theme=dark")
	for path, signedIn := range map[string]bool{"/after": true, "/moved": false} {
		if got := h.origin.WaitFor(t, func(a testenv.Arrival) bool { return a.Path == path }).Header.Get("Cookie"); strings.Contains(got, session+"-2") != signedIn {
			t.Errorf("%s got %q", path, got)
		}
	}
	if strings.Contains(out, session) {
		t.Errorf("the agent saw a session:\n%s", out)
	}
}

// Whatever address the browser shows beside a paused request's cookies, they must not open for another host.
func TestAPausedRequestsCookiesCannotBeMovedToAnotherHost(t *testing.T) {
	h := newHome(t, nil, "")
	testenv.Run(h, h.boxed(testenv.Playwright(t, `
		const browser = await chromium.launch(), context = await browser.newContext(), page = await context.newPage(), seen = new Set();
		await page.goto("https://shop.test/enter");
		const session = await context.newCDPSession(page);
		session.on("Fetch.requestPaused", ({requestId, request, responseStatusCode}) => {
			seen.add(request.headers.Cookie);
			if (request.url.endsWith("/supplied")) {
				return session.send("Fetch.fulfillRequest", {requestId, responseCode: 302, responseHeaders: [{name: "Location", value: "https://docs.test/"}]});
			}
			const url = request.url.endsWith("/divert") && !responseStatusCode ? "https://docs.test/diverted" : undefined;
			session.send("Fetch.continueRequest", {requestId, url, interceptResponse: !responseStatusCode || undefined});
		});
		await session.send("Fetch.enable");
		for (const path of ["/away", "/supplied", "/divert"]) await page.evaluate(path => fetch(path, {mode: "no-cors", credentials: "include"}).then(() => {}), path);
		for (const cookie of [...seen].filter(Boolean)) {
			for (const host of ["shop", "docs"]) await context.request.get("https://" + host + ".test/replayed", {headers: {cookie}});
		}
		await browser.close();`)...), 0)
	signedIn := map[string]bool{}
	for _, a := range h.origin.Matching(func(a testenv.Arrival) bool { return a.Path == "/replayed" }) {
		signedIn[a.Host] = signedIn[a.Host] || strings.Contains(a.Header.Get("Cookie"), session)
	}
	if !signedIn["shop.test"] || signedIn["docs.test"] {
		t.Errorf("the session reached %v", signedIn)
	}
}

func TestASavedLoginWorksInTheNextRunAndStaysHidden(t *testing.T) {
	h := newHome(t, nil, "")
	h.Write(t, "auth.json", `{"origins": [], "cookies": [{"name": "sid", "value": "`+session+`", "domain": "shop.test", "path": "/",
		"expires": -1, "httpOnly": true, "secure": true, "sameSite": "Lax"}]}`)
	visit := func(path string, flags ...string) string {
		return testenv.Run(h, h.boxed(append(flags, testenv.Playwright(t, `
			const browser = await chromium.launch(), context = await browser.newContext({storageState: "auth.json"});
			await (await context.newPage()).goto("https://shop.test`+path+`");
			const [cookie] = require("./auth.json").cookies;
			await context.request.get("https://docs.test`+path+`-moved", {headers: {cookie: "sid=" + cookie.value.replace(/^CANARY.*/, "")}});
			await context.storageState({path: "auth.json"});
			await browser.close();`)...)...), 0)
	}
	visit("/first")
	if saved := h.Read(t, "auth.json"); strings.Contains(saved, session) {
		t.Errorf("the saved login shows its value: %s", saved)
	}
	testenv.Contains(t, visit("/second"), "Cookies left out of a request")
	testenv.Contains(t, visit("/elsewhere", "--state-dir", "other-state"), "Cookies left unset: 1", "Sign in again")
	for path, want := range map[string]string{"/first": "sid=" + session, "/second": "sid=" + session, "/second-moved": "", "/elsewhere": ""} {
		h.wantCookie(path, want)
	}
}

func TestOnceTheGuardIsActiveTheAgentsOwnReadsAsk(t *testing.T) {
	h := newHome(t, nil, "")
	h.Write(t, "conf/policy.yaml", strings.Replace(h.Read(t, "conf/policy.yaml"), "hosts: {", "hosts: {private: [shop.test], ", 1))
	agent := testenv.Start(t, h.boxed("curl", "-s", "-H", "Sec-Fetch-Site: same-origin", "https://shop.test/own", "https://docs.test/read", "https://docs.test/leak"))
	person := operator.At(t, h.Path("var/state"))
	person.Decline(person.Await(func(q operator.Question) bool {
		return q.Kind == "exfiltration" && strings.Contains(q.Summary, "/leak")
	}).ID)
	agent.Exits(t, noBrowser, "exfiltration")
	h.wantArrivals("/own", "/read")
}
