package parity

import (
	"bytes"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"testing"

	"sallyport/internal/testenv"
)

// A Playwright program whose certificate is for the address in `site`.
const certificateProgram = `
	const clientCertificates = [{origin: site, certPath: "cert.pem", keyPath: "key.pem"}];
	const visit = async (name, opening) => {
		try {
			const context = await opening;
			const page = await context.newPage();
			await page.goto(site + "/" + name);
			console.log(name + ":", await page.innerText("body"), await (await context.request.get(site)).text());
			await context.close();
		} catch (error) {
			console.log(name + " failed:", error.message);
		}
	};
	const browser = await chromium.launch(options);
	await visit("context", browser.newContext({...options, clientCertificates}));
	await browser.close();
	await visit("persistent", chromium.launchPersistentContext("", {...options, clientCertificates}));
	console.log(require("fs").readFileSync("key.pem", "utf8"));`

func TestPlaywrightsClientCertificatesReachAnOriginThatDemandsOne(t *testing.T) {
	origin, home := testenv.NewOrigin(t, nil), testenv.NewHome(t)
	certFile, keyFile, _ := testenv.Certificate(t, home.Dir)
	pair, err := tls.LoadX509KeyPair(certFile, keyFile)
	testenv.Check(t, err)
	secret := strings.Split(home.Read(t, "key.pem"), "\n")[2]

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testenv.Check(t, err)
	var arrived testenv.Journal[string]
	server := &http.Server{TLSConfig: origin.TLSConfig(), ErrorLog: log.New(io.Discard, "", 0)}
	server.TLSConfig.ClientAuth = tls.RequireAnyClientCert
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		arrived.Add(r.Host)
		_, _ = fmt.Fprintf(w, "known=%t", bytes.Equal(r.TLS.PeerCertificates[0].Raw, pair.Certificate[0]))
	})
	go func() { _ = server.ServeTLS(listener, "", "") }()
	t.Cleanup(func() { _ = server.Close() })

	program := func(site, options, more string) []string {
		return testenv.Playwright(t, fmt.Sprintf("const site = %q, options = %s;", site, options)+certificateProgram+more)
	}
	policy := "version: 1\nname: p\nhosts: {read: [bank.test, other.test]}\n" + testenv.AnyBrowser(t) +
		strings.ReplaceAll(origin.Upstream("bank.test", "other.test"), origin.Addr(), listener.Addr().String())
	works := []string{"context: known=true known=true", "persistent: known=true known=true"}

	t.Run("no entry", func(t *testing.T) {
		output, _ := testenv.Try(t, home.Guarded(t, policy, program("https://bank.test", "{}", "")))
		testenv.Contains(t, output, "context failed:", "persistent failed:", "refused this (proxy)", "--client-cert HOST=CERT.pem,KEY.pem")
		if len(arrived.All()) > 0 {
			t.Errorf("requests arrived: %v", arrived.All())
		}
	})
	t.Run("flag", func(t *testing.T) {
		output := testenv.Run(t, home.Guarded(t, policy, program("https://bank.test", "{}", `
			const other = await chromium.launch();
			await (await other.newPage()).goto("https://other.test/").catch(() => {});
			await other.close();`), "--client-cert", "bank.test=cert.pem,key.pem"), 0, append(works, "to these hosts only: bank.test.")...)
		if strings.Contains(output, secret) {
			t.Error("the agent read the key")
		}
		if hosts := strings.Join(arrived.All(), " "); strings.Contains(hosts, "other.test") {
			t.Errorf("another host got the certificate: %s", hosts)
		}
	})
	t.Run("plain", func(t *testing.T) {
		options := fmt.Sprintf("{executablePath: %q, ignoreHTTPSErrors: true}", testenv.HeadlessShell(t))
		testenv.Run(t, home.Command(t, program("https://"+listener.Addr().String(), options, "")...), 0, append(works, secret)...)
	})
}
