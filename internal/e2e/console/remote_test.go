package console

import (
	"crypto/tls"
	"net/http"
	"testing"

	"sallyport/internal/testenv"
)

// offLoopback is an address of the tests' own namespace.
const offLoopback = "192.0.2.10"

func TestOffLoopback(t *testing.T) {
	cert, key, roots := testenv.Certificate(t, t.TempDir())
	p := newPerson(t, testenv.TrustKey(t, cert))

	t.Run("with TLS", func(t *testing.T) {
		// The certificate covers the agent's listener too.
		defer func(before http.RoundTripper) { http.DefaultTransport = before }(http.DefaultTransport)
		http.DefaultTransport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}
		o := officeOf(t, p, "", "--console", offLoopback+":0", "--tls-cert", cert, "--tls-key", key)
		o.startAgent(t)
		o.signIn(t)
		testenv.Contains(t, o.console, "https://"+offLoopback)
		o.write(t, "/notes/remote")
		o.does(t, `
			expect(await page.context().cookies()).toMatchObject([{secure: true, httpOnly: true, sameSite: "Strict"}]);
			await expect(card).toContainText("/notes/remote");
			await button("Approve").click();
			await expect(closed).toBeVisible();
			expect((await page.request.get(args[0].replace("https", "http"))).status()).toBe(400)`, o.console)
		o.awaitWrite(t, "/notes/remote")
	})

	// A browser gives such a page no locks.
	t.Run("with --plain-http", func(t *testing.T) {
		o := officeOf(t, p, "", "--console", offLoopback+":0", "--plain-http")
		o.signIn(t)
		o.does(t, `
			expect(await page.evaluate(() => isSecureContext)).toBe(false);
			const other = await page.context().newPage();
			await other.goto(args[0]);
			await other.getByRole("button", {name: "Sign out"}).click();
			await expect(page.getByText("sallyport console")).toBeVisible()`, o.console)
	})
}
