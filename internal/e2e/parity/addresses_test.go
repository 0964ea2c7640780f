package parity

import (
	"bufio"
	"crypto/tls"
	"fmt"
	"html"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
	"sallyport/internal/testenv/operator"
	"sallyport/internal/text/weburl"
)

// oddAddresses are folders that Chromium opens, and that net/url refuses or reads otherwise.
var oddAddresses = []string{
	"https://shop.test/sale/50%-off/",
	"https://shop.test./dot/",
	"https://SHOP.test:0443/a|b^c[d]%2Fe/%zz%/",
	"https://50%@shop.test:\\back\\sl\tash/é '/",
}

// oddAddressSite has the same page in each folder. Its markup spells the folder as oddAddresses does.
func oddAddressSite(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	if strings.HasSuffix(r.URL.Path, "/pay") {
		w.Header().Set("Location", "9%/paid#%")
		w.WriteHeader(http.StatusTemporaryRedirect)
	} else if n := r.URL.Query().Get("n"); n != "" {
		_, _ = fmt.Fprintf(w, `<form method=post action="%[1]spay?at=5%%#5%%"><input name=amount value=12><button id=pay>Pay now</button></form>
			<a id=link href="%[1]s7/delete#5%%">Delete</a> <a id=popup target=_blank href="%[1]spopup#5%%">Help</a>
			<button id=send onclick="fetch(location.origin + location.pathname + 'send#5%%', {method: 'POST', body: 'hi'})">Send</button>`,
			html.EscapeString(strings.Replace(oddAddresses[n[0]-'0'], "shop.test.", r.Host, 1)))
	}
}

// oddAddressServer takes a request line as it comes, which net/http does not.
type oddAddressServer struct {
	*testenv.Origin
	arrived testenv.Journal[string]
	moved   *strings.Replacer // the origin's address to this server's
}

func newOddAddressServer(t *testing.T) *oddAddressServer {
	s := &oddAddressServer{Origin: testenv.NewOrigin(t, http.NotFoundHandler())}
	listener, err := tls.Listen("tcp", "127.0.0.1:0", s.TLSConfig())
	testenv.Check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	s.moved = strings.NewReplacer(s.Addr(), listener.Addr().String())
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go s.answer(conn)
		}
	}()
	return s
}

func (s *oddAddressServer) answer(conn net.Conn) {
	defer func() { _ = conn.Close() }()
	in := bufio.NewReader(conn)
	line, _ := in.ReadString('\n')
	r, err := http.ReadRequest(bufio.NewReader(io.MultiReader(strings.NewReader(strings.ReplaceAll(line, "%", "%25")), in)))
	if err != nil || r.URL.Path == "/favicon.ico" {
		return
	}
	body, _ := io.ReadAll(r.Body)
	s.arrived.Add(fmt.Sprint(strings.TrimSuffix(r.Host, "."), " ", strings.TrimSpace(line), " ", string(body)))
	w := httptest.NewRecorder()
	w.Header().Set("Connection", "close")
	oddAddressSite(w, r)
	_ = w.Result().Write(conn)
}

func (s *oddAddressServer) count(text string) int {
	return len(slices.DeleteFunc(slices.Clone(s.arrived.All()), func(line string) bool { return !strings.Contains(line, text) }))
}

func TestOddAddressesAreOpenedAskedAboutAndSent(t *testing.T) {
	useAll := func(site *oddAddressServer, browser *cdptest.Client, approve func(control, kind string, held func())) {
		for n, address := range oddAddresses {
			if approve == nil { // crypto/tls refuses the server name that plain Chromium would send.
				address = strings.Replace(address, "test./", "test/", 1)
			}
			for _, step := range []struct{ id, control, kind, sent, lands string }{
				{"#send", "Send", "request", "/send ", "/send "},
				{"#pay", "Pay now", "press", "/pay?at=5% ", "/9%/paid "},
				{"#link", "Delete", "press", "/7/delete ", "/7/delete "},
				{"#popup", "", "", "", "/popup "},
			} {
				tab := browser.NewPage(t, fmt.Sprint(address, "?n=", n, "#50%"))
				clicked := tab.StartClick(tab.Middle(t, step.id))
				if step.control != "" && approve != nil {
					approve(step.control, step.kind, func() {
						if site.count(step.sent) != n {
							t.Errorf("%s%s left unasked", address, step.sent)
						}
					})
				}
				testenv.Check(t, <-clicked)
				testenv.Eventually(t, address+step.lands, func() bool { return site.count(step.lands) > n })
			}
		}
	}
	plain, guarded := newOddAddressServer(t), newOddAddressServer(t)
	flags := plain.ChromiumFlags()
	flags[0] = plain.moved.Replace(flags[0])
	useAll(plain, cdptest.StartPlain(t, testenv.HeadlessShell(t), flags...), nil)

	serve := cdptest.StartServe(t, fmt.Sprintf("version: 1\nname: odd\nbrowser: {path: %q}\nhosts: {write: [shop.test]}\nallow: {popups: [shop.test]}\n%s",
		testenv.HeadlessShell(t), guarded.moved.Replace(guarded.Upstream("shop.test"))))
	person := operator.At(t, serve.StateDir)
	useAll(guarded, serve.Connect(t), func(control, kind string, held func()) {
		q := person.Await(nil)
		if held(); q.Kind != kind || q.Control.Name != control || q.Site != "shop.test" || q.Background {
			t.Errorf("%s: asked %s", control, q.Raw)
		}
		person.Approve(q.ID)
	})
	if got, want := guarded.arrived.All(), plain.arrived.All(); !slices.Equal(got, want) {
		t.Errorf("the site saw\n%s\nand from plain Chromium\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
	serve.WaitRecord(t, func(l cdptest.Line) bool { return l.Write && l.URL == "https://shop.test/sale/50%25-off/9%25/paid" })
}

func TestAddressesAreReadAsChromiumReadsThem(t *testing.T) {
	base, err := weburl.Parse("https://shop.test/a/b?c")
	testenv.Check(t, err)
	var addresses []string
	for _, start := range strings.Fields(`https:// HTTP:\\ wss: https: // / ? .`) {
		for _, host := range strings.Fields(`shop.test Shop.Test.:0443 a%:@b@shop.test: bücher。test:80 faß.test %73hop.test 0x7f.1 1.2.3.256 [0::1]:8 a:b a^b a/../%2e`) {
			for _, rest := range []string{"", "/50%-off#%", `\@evil.test/|^[]{}'"`, "/é \t/x/..?é '\"|\\%", "#@evil.test", "?@evil.test"} {
				addresses = append(addresses, start+host+rest)
			}
		}
	}
	page := cdptest.StartPlain(t, testenv.HeadlessShell(t)).NewPage(t, "")
	script := fmt.Sprintf(`%q.split("\n").map(a => URL.parse(a, %q)?.href ?? "")`, strings.Join(addresses, "\n"), base)
	for i, theirs := range page.Eval(t, script).([]any) {
		got, err := weburl.Resolve(base, addresses[i])
		want, refused := weburl.Parse(theirs.(string))
		if (err != nil) != (theirs == "") || err == nil && (refused != nil || *got != *want) {
			t.Errorf("%q: got %v, %v; Chromium has %q", addresses[i], got, err, theirs)
		}
	}
}
