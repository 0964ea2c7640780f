package parity

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
	"sallyport/internal/testenv/operator"
)

const devPage = `<!doctype html><title>App</title><link rel=icon href="data:,">
<button id=save onclick="fetch('/save', {method: 'POST', body: 'a=1'}).then(r => document.title = 'saved ' + r.status)">Save</button>
<button id=wipe onclick="fetch('/everything')">Delete account</button> <button id=more onclick="this.textContent += '.'">More</button>
<script>hot = (path, protocol) => new Promise(done => {
	const socket = new WebSocket(location.origin.replace("http", "ws") + path, protocol)
	socket.heard = [], socket.onerror = () => done(socket), socket.onmessage = e => { socket.heard.push(e.data); done(socket) }
})</script>`

// devServer is one site on as many ports as a test asks for. Its sockets greet, and echo.
type devServer struct {
	*testenv.Origin
	messages testenv.Journal[string]
}

func newDevServer(t *testing.T) *devServer {
	d := &devServer{}
	d.Origin = testenv.NewOrigin(t, d)
	return d
}

func (d *devServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.Header.Get("Upgrade") != "":
		conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: []string{"vite-hmr"}})
		if err != nil {
			return
		}
		defer func() { _ = conn.CloseNow() }()
		for message := []byte("connected"); conn.Write(r.Context(), websocket.MessageText, message) == nil; d.messages.Add(string(message)) {
			if _, message, err = conn.Read(r.Context()); err != nil {
				return
			}
		}
	case r.URL.Path == "/moved":
		http.Redirect(w, r, r.FormValue("to"), http.StatusTemporaryRedirect)
	case r.URL.Path == "/login":
		w.Header().Set("Content-Type", "text/html")
		_, _ = fmt.Fprintf(w, `<form method=post action="%s"><input id=user name=user><input id=password name=password type=password><button id=go>Sign in</button></form>`, r.FormValue("action"))
	case r.URL.Path == "/echo":
		_, _ = fmt.Fprint(w, r.Method, " ", r.Host, " ", r.Header.Get("Cookie"), " ", r.Header.Get("Sec-Fetch-Mode"))
	default:
		w.Header().Set("Content-Type", "text/html")
		w.Header().Set("Set-Cookie", "sid=7; HttpOnly")
		_, _ = io.WriteString(w, devPage)
	}
}

func portOf(address string) string {
	_, port, _ := net.SplitHostPort(address)
	return port
}

func (d *devServer) plainPort(t *testing.T) string { return portOf(d.ListenHTTP(t, "127.0.0.1:0")) }

func arrivedAt(path string) func(testenv.Arrival) bool {
	return func(a testenv.Arrival) bool { return a.Path == path }
}

func devPolicy(t *testing.T, rest string) string {
	return "version: 1\nname: dev\nbrowser: {path: " + testenv.HeadlessShell(t) + "}\n" + rest + "\n"
}

func TestADevelopmentServerWorksAsInPlainChromium(t *testing.T) {
	d := newDevServer(t)
	port, other := d.plainPort(t), d.plainPort(t)
	origins := []string{
		"http://localhost:" + port, "http://127.0.0.1:" + port, "http://app.localhost:" + port, "http://intranet.test:" + port,
		"https://localhost:" + portOf(d.Addr()), "https://" + d.Addr(),
	}
	if l, err := net.Listen("tcp", "[::1]:0"); err == nil && l.Close() == nil {
		only6 := d.ListenHTTP(t, l.Addr().String())
		origins = append(origins, "http://"+only6, "http://localhost:"+portOf(only6))
	}
	serve := cdptest.StartServe(t, devPolicy(t, fmt.Sprintf(`hosts: {write: ["%s"], assets: ["http://cdn.test:%s"]}
allow: {websockets: [intranet.test]}
actions: [{name: echo, verdict: allow, request: {host: localhost, path: /echo}}]
upstream: {ca_file: %q, allow_private: [127.0.0.3], resolve: {intranet.test: %[4]q, cdn.test: %[4]q}}`,
		strings.Join(origins, `", "`), port, d.CAFile(), d.ListenHTTP(t, "127.0.0.3:"+port))))
	guarded := serve.Connect(t).NewPage(t, "about:blank")
	plain := cdptest.StartPlain(t, testenv.HeadlessShell(t), "--host-resolver-rules=MAP *.test 127.0.0.3", "--ignore-certificate-errors").NewPage(t, "about:blank")

	const look = `(async () => [document.title, location.origin, isSecureContext, await (await fetch("/echo")).text(), (await hot("/", "vite-hmr")).heard].join())()`
	for _, origin := range origins {
		plain.Navigate(t, origin)
		guarded.Navigate(t, origin)
		if want, got := plain.Eval(t, look), guarded.Eval(t, look); got != want || !strings.HasSuffix(fmt.Sprint(got), ",connected") {
			t.Errorf("%s:\n got %v\nwant %v", origin, got, want)
		}
	}

	t.Run("no other port, name or scheme", func(t *testing.T) {
		for origin, says := range map[string]string{
			"http://localhost:" + other: "--read http://localhost:" + other, "http://127.0.0.1:" + other: "--read http://127.0.0.1:" + other,
			"http://b.localhost:" + port: "--read http://b.localhost:" + port, "http://localhost": "--read http://localhost\n",
			"https://localhost:" + port: "Use the http:// address", "http://cdn.test:" + port: "assets only",
		} {
			guarded.Navigate(t, origin+"/closed")
			testenv.Contains(t, fmt.Sprint(guarded.Eval(t, "document.body.innerText")), says)
		}
		guarded.Navigate(t, "http://intranet.test:"+port)
		guarded.Eval(t, `new Promise(done => { const frame = document.createElement("iframe"); frame.onload = () => done(); frame.src = "http://cdn.test:`+port+`/closed"; document.body.append(frame) })`)
		guarded.Eval(t, `fetch("http://cdn.test:`+port+`/asset", {mode: "no-cors"}).then(() => 0)`)
		d.WantCount(t, 0, arrivedAt("/closed"))
		d.WantCount(t, 1, arrivedAt("/asset"))
	})

	t.Run("without Sec-Fetch headers, the GET of a press that commits is held", func(t *testing.T) {
		guarded.Navigate(t, "http://intranet.test:"+port)
		done, person := guarded.StartClick(guarded.Middle(t, "#wipe")), operator.At(t, serve.StateDir)
		q := person.Await(func(q operator.Question) bool { return q.Request.URL == "http://intranet.test:"+port+"/everything" })
		d.WantCount(t, 0, arrivedAt("/everything"))
		person.Approve(q.ID)
		d.WaitFor(t, arrivedAt("/everything"))
		<-done
	})
}

// The script's pings come as often as Next.js's would in a slower run: each falls on a press.
func TestOneFlagGivesADevelopmentServerWithItsHotReloadSocket(t *testing.T) {
	d, home := newDevServer(t), testenv.NewHome(t)
	origin := "http://localhost:" + d.plainPort(t)
	agent := testenv.Start(t, home.Guarded(t, devPolicy(t, "hosts: {read: [docs.test]}"), testenv.Playwright(t, `
		const browser = await chromium.launch(), page = await browser.newPage();
		await page.goto("`+origin+`");
		await page.evaluate(async () => {
			vite = await hot("/?token=a", "vite-hmr"), next = await hot("/_next/webpack-hmr");
			vite.send('{"type":"ping"}');
			more.addEventListener("click", () => next.send(JSON.stringify({event: "ping", tree: {[more.textContent]: []}})));
			next.send('{"event":"client-success","clientId":1}');
		});
		await page.waitForFunction(() => vite.heard.length == 2);
		for (let i = 0; i < 3; i++) await page.click("#more");
		console.log("never stalled");
		await page.waitForFunction(() => next.heard.length == 5);
		await page.click("#save");
		await page.waitForFunction(() => document.title == "saved 200");
		console.log("own", await (await page.request.get("`+origin+`/echo")).text());
		await page.route("**/echo", async route => route.fulfill({response: await route.fetch()}));
		console.log("routed", await page.evaluate(() => fetch("/echo").then(r => r.text())));
		console.log("posted", (await page.request.post("`+origin+`/own")).status());
		await browser.close();`), "--write", origin+"/"))
	person := operator.At(t, home.State())
	agent.Output.Line(t, "", "never stalled")
	upkeep := person.Await(func(q operator.Question) bool { return q.Background })
	if got, open := d.messages.All(), person.Questions(); len(got) != 1 || len(open) != 1 || len(upkeep.Operations) != 1 {
		t.Fatalf("want Vite's ping alone, and one question of one operation; got %q and %+v", got, open)
	}
	person.Approve(upkeep.ID, "--endpoint")
	for _, path := range []string{"/save", "/own"} {
		q := person.Await(func(q operator.Question) bool { return q.Request.URL == origin+path })
		d.WantCount(t, 0, testenv.WriteTo(path))
		person.Approve(q.ID)
	}
	host := strings.TrimPrefix(origin, "http://")
	agent.Exits(t, 0, "own GET "+host+" sid=7", "routed GET "+host+" sid=7", "posted 200")
}

func TestTheAgentsOwnClientsReachADevelopmentServerOnlyThroughTheGate(t *testing.T) {
	d, home := newDevServer(t), testenv.NewHome(t)
	port, other := d.plainPort(t), d.plainPort(t)
	origins := []string{"http://localhost:" + port, "http://app.localhost:" + port, "http://127.0.0.1:" + port, "http://intranet.test:" + port, "https://" + d.Addr()}
	policy := devPolicy(t, fmt.Sprintf(`hosts: {read: ["%s"]}
upstream: {ca_file: %q, allow_private: [127.0.0.3], resolve: {intranet.test: %q}}`, strings.Join(origins, `", "`), d.CAFile(), d.ListenHTTP(t, "127.0.0.3:0")))
	script := `for way in "--noproxy *" "--noproxy none" "--noproxy none --proxytunnel"; do
		curl -s $way -w ' %{http_code};' ` + strings.Join(origins, "/echo ") + `/echo; curl -s $way -d a=1 ` + origins[0] + `/closed
		curl -s $way http://localhost:` + other + `/closed; done; true`
	command := []string{"sh", "-fc", script}
	serve := cdptest.StartServe(t, policy)
	local, _ := testenv.Try(t, home.Guarded(t, policy, command))
	connected, _ := testenv.Try(t, home.Sallyport(t, append([]string{"run", "--connect", serve.URL, "--"}, command...)...))
	for _, out := range []string{local, connected} {
		if strings.Count(out, " 200;") != 3*len(origins) || strings.Count(out, "Sallyport refused this (write_on_read_host)") != 3 {
			t.Errorf("the agent saw:\n%s", out)
		}
	}
	d.WantCount(t, 2*3*len(origins), arrivedAt("/echo"))
	d.WantCount(t, 0, arrivedAt("/closed"))
}

func TestSallyportsOwnPortsAreNeitherDeclaredNorDialled(t *testing.T) {
	d, home := newDevServer(t), testenv.NewHome(t)
	open := d.plainPort(t)
	const own, later = "29301", "29302"
	serve := cdptest.StartServe(t, devPolicy(t, `hosts: {read: ["http://localhost:`+later+`", "http://127.0.0.1:`+later+`", "http://localhost:`+open+`", "http://a.test", "http://b.test"]}
upstream: {allow_private: [0.0.0.0/0], resolve: {a.test: "127.0.0.1:`+own+`", b.test: "0.0.0.0:`+own+`"}}`), "--metrics", "127.0.0.1:"+own)
	second := cdptest.StartServe(t, devPolicy(t, "hosts: {read: [docs.test]}"), "--metrics", "127.0.0.1:"+later)

	page := serve.Connect(t).NewPage(t, "about:blank")
	for origin, says := range map[string]string{
		"http://localhost:" + later: "own ports", "http://127.0.0.1:" + later: "own ports", "http://a.test": "own ports", "http://b.test": "own ports", "http://localhost:" + open: "Save",
	} {
		page.Navigate(t, origin+"/metrics")
		testenv.Contains(t, fmt.Sprint(page.Eval(t, "document.body.innerText")), says)
	}

	const unused = "29303"
	for _, flags := range [][]string{
		{"--read", second.URL}, {"--write", "http://app.localhost:" + own}, {"--read", "http://[::1]:" + unused, "--metrics", "127.0.0.1:" + unused},
		{"--read", "http://localhost:" + unused, "--console=127.0.0.1:" + unused},
	} {
		out, status := testenv.Try(t, home.Guarded(t, devPolicy(t, "hosts: {read: [docs.test]}"), []string{"echo", "started"}, flags...))
		if status == 0 || !strings.Contains(out, "can never be declared") || strings.Contains(out, "started\n") {
			t.Errorf("%v: status %d\n%s", flags, status, out)
		}
	}
}

func TestAStoredPasswordReachesItsOwnPortOfThisMachineAlone(t *testing.T) {
	d, home := newDevServer(t), testenv.NewHome(t)
	origin, other := "http://localhost:"+d.plainPort(t), "http://localhost:"+d.plainPort(t)
	store := home.Sallyport(t, "secret", "set", "dev", "--state-dir", home.State())
	store.Stdin = strings.NewReader("ann\nhunter2hunter2\n")
	testenv.Run(t, store, 0)
	serve := cdptest.StartServe(t, devPolicy(t, fmt.Sprintf("hosts: {write: [%q, %q]}\ncredentials: [{secret: dev, host: %[1]q}]", origin, other)), "--state-dir", home.State())
	page, person := serve.Connect(t).NewPage(t, origin+"/login?action=/moved?to="+other+"/elsewhere"), operator.At(t, home.State())
	page.Eval(t, `user.value = "sallyport-dev-user", password.value = "sallyport-dev-password"`)
	page.StartClick(page.Middle(t, "#go"))
	person.Approve(person.Await(func(q operator.Question) bool { return q.Request.URL != "" }).ID)
	testenv.Contains(t, string(d.WaitFor(t, testenv.WriteTo("/moved")).Body), "hunter2hunter2")
	person.Approve(person.Await(func(q operator.Question) bool { return q.Request.URL == other+"/elsewhere" }).ID)
	testenv.Contains(t, string(d.WaitFor(t, testenv.WriteTo("/elsewhere")).Body), "sallyport-dev-password")
}
