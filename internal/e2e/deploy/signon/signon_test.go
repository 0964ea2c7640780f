// Package signon runs the single-sign-on example of docs/deploy.md, with oauth2-proxy and a person in Chromium.
package signon

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
)

func TestMain(m *testing.M) {
	if os.Getenv("SALLYPORT_TEST_DEPLOY") != "1" {
		fmt.Println("skipped; run: make test-deploy")
		return
	}
	testenv.Main(m)
}

// block returns the block of code in the manual's section on the console that starts with this text.
func block(t *testing.T, start string) string {
	t.Helper()
	_, section, _ := strings.Cut(testenv.ReadFile(t, filepath.Join(testenv.Root(), "docs", "deploy.md")), "\n## Share the console\n")
	for part := range strings.SplitSeq(section, "```") {
		if _, code, _ := strings.Cut(part, "\n"); strings.HasPrefix(code, start) {
			return code
		}
	}
	t.Fatalf("the manual has no block that starts with %q", start)
	return ""
}

// startProxy returns the certificate's file.
func startProxy(t *testing.T, home *testenv.Home) string {
	if _, err := exec.LookPath("oauth2-proxy"); err != nil {
		testenv.Missing(t, "oauth2-proxy")
	}
	cert, _, _ := testenv.Certificate(t, home.Dir)
	home.Write(t, "client-secret", "the-providers-secret")
	home.Write(t, "proxy.yaml", strings.Replace(block(t, "# proxy.yaml"), "https://login.example.com", startProvider(t), 1))
	testenv.Run(t, home.Command(t, "sh", "-ec", block(t, "umask")), 0)
	testenv.Start(t, home.Command(t, "sh", "-c", "exec "+block(t, "oauth2-proxy")))
	testenv.Eventually(t, "the proxy listens", func() bool {
		conn, err := net.Dial("tcp", "127.0.0.1:443")
		return err == nil && conn.Close() == nil
	})
	return cert
}

func TestSignOnThroughOAuth2Proxy(t *testing.T) {
	home := testenv.NewHome(t)
	cert := startProxy(t, home)
	origin := testenv.NewOrigin(t, nil)
	flags := strings.Fields(strings.NewReplacer("sallyport serve --policy policies", "", "\\\n", "",
		"proxy-secret", home.Path("proxy-secret")).Replace(block(t, "sallyport serve")))
	policy := "version: 1\nname: shop\nhosts: {write: [shop.test]}\n" + testenv.AnyBrowser(t) + origin.Upstream("shop.test")
	serve := cdptest.StartServe(t, policy, flags...)
	agent := serve.Connect(t).NewPage(t, "https://shop.test/")
	person := testenv.NewPerson(t, testenv.TrustKey(t, cert), "--host-resolver-rules=MAP sallyport.example.com 127.0.0.1")
	step := func(name, script string) {
		if !t.Run(name, func(t *testing.T) { person.Does(t, script) }) {
			t.FailNow()
		}
	}

	step("a login leads to the page that was asked for", `
		globalThis.address = "https://sallyport.example.com";
		globalThis.logIn = async (tab, name, groups) => {
			await tab.getByLabel("Email").fill(name + "@example.com");
			await tab.getByLabel("Groups").fill(groups);
			await tab.getByRole("button", {name: "Log in"}).click();
		};
		await page.goto(address + "/runs");
		await logIn(page, "ana", "");
		await expect(page.locator("#who")).toContainText(/ana@example.com.*approver/);
		expect(page.url()).toBe(address + "/runs")`)
	step("the live picture streams", `
		await page.locator("main a[href^='/runs/']").first().click();
		await expect(page.locator("canvas")).toBeVisible();
		await expect(page.getByText("Waiting for a picture")).toBeHidden();
		await page.goto(address);
		await expect(page.getByText("Nothing is waiting")).toBeVisible()`)
	step("one of several groups makes a viewer", `
		globalThis.viewer = await newProfile();
		await viewer.goto(address);
		await logIn(viewer, "vic", "staff support");
		await expect(viewer.locator("#who")).toContainText(/vic@example.com.*viewer/)`)
	step("a person's own headers give no role", `
		const eve = await newProfile();
		await eve.setExtraHTTPHeaders({"X-Forwarded-Email": "ana@example.com", "X-Forwarded-Groups": "support"});
		await eve.goto(address);
		await logIn(eve, "eve", "");
		await expect(eve.getByRole("alert")).toContainText("listed neither as an approver nor as a viewer");
		await eve.context().close()`)

	agent.Eval(t, `void fetch("/order", {method: "POST", body: "item=1"})`)
	step("a question arrives on the open streams", `
		await expect(card).toContainText("/order");
		await expect(viewer.locator(".card")).toContainText("/order");
		await expect(viewer.getByRole("button", {name: "Approve", exact: true})).toBeHidden();
		await button("Approve").click();
		await expect(viewer.locator(".card.closed")).toHaveCount(1);
		await viewer.context().close()`)
	origin.WaitFor(t, testenv.WriteTo("/order"))
	serve.WaitRecord(t, func(l cdptest.Line) bool {
		return l.Detail("by") == "ana@example.com in the console, by single sign-on"
	})

	step("a second tab", `
		globalThis.other = await page.context().newPage();
		await other.goto(address);
		globalThis.bothShow = (part, text) => Promise.all([page, other].map((tab) => expect(tab.locator(part)).toContainText(text)));
		await bothShow("#who", "ana@example.com")`)
	serve.Stop(t)
	step("the server is away", `await expect(page.getByText("Connection lost")).toBeVisible()`)
	flags[slices.Index(flags, "--sso-approver")] = "--sso-viewer"
	cdptest.StartServe(t, policy, flags...)
	step("tabs sign on again after a restart, in the role that they have now", `
		await bothShow("#who", /ana@example.com.*viewer/);
		await bothShow("main", "Nothing is waiting")`)

	step("the end of the proxy's session leads to its login", `
		await other.goto(address + "/oauth2/sign_out");
		await page.getByRole("link", {name: "Runs", exact: true}).click();
		await expect(page.getByRole("alert")).toContainText("Your single sign-on has ended");
		await accessible();
		await button("Sign in again").click();
		await logIn(page, "vic", "support");
		await expect(page.locator("#who")).toContainText("vic@example.com")`)
	step("so does a proxy that redirects calls", `
		await page.route("**/api/v1/**", (route) => route.fulfill({status: 302, headers: {Location: "https://login.example.com/"}}));
		await button("Sign out").click();
		await expect(page.getByRole("alert")).toContainText("Your single sign-on has ended")`)

	if status, body := testenv.Get(t, "http://127.0.0.1:9224/api/v1/questions"); status != http.StatusUnauthorized {
		t.Errorf("past the proxy: %d %s", status, body)
	}
}
