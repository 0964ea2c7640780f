package parity_test

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
	"sallyport/internal/testenv/rawsite"
)

const (
	workers = 4
	// batchSize keeps a context under Chromium's limit on connections. At the limit it closes idle ones, and now and then one that it is about to use.
	batchSize = 100
	// outsideIP is a loopback address that upstream.allow_private leaves out.
	outsideIP = "127.0.0.2"
)

// view is what a page and its origins saw of one scenario, by names such as "step 1 status" and "arrivals".
type view map[string]string

// side is one browser with its own copy of every site.
type side struct {
	client          *cdptest.Client
	origin, outside *rawsite.Server
	closed, front   string
}

func (s *suite) newSide(t *testing.T) *side {
	// A socket that is bound and not listening refuses connections, and keeps its port from others.
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	testenv.Check(t, err)
	t.Cleanup(func() { _ = syscall.Close(fd) })
	testenv.Check(t, syscall.Bind(fd, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	bound, err := syscall.Getsockname(fd)
	testenv.Check(t, err)
	sites := map[string]rawsite.Site{}
	for _, h := range s.hosts {
		sites[h.name] = h.Site
	}
	b := &side{
		origin: rawsite.Serve(t, "127.0.0.1", sites), outside: rawsite.Serve(t, outsideIP, sites),
		closed: fmt.Sprint("127.0.0.1:", bound.(*syscall.SockaddrInet4).Port),
	}
	b.front = b.origin.Front(t, s.root.Leaf(t, "*.dotted.test"))
	return b
}

func (b *side) address(h *host) string {
	return map[place]string{served: b.origin.Addr, outside: b.outside.Addr, closedPort: b.closed, fronted: b.front}[h.place]
}

func (s *suite) startPlain(t *testing.T) *side {
	b := s.newSide(t)
	var rules []string
	for _, h := range s.hosts {
		if h.place != served && h.place != noAddress {
			rules = append(rules, "MAP "+h.name+"* "+b.address(h))
		}
	}
	rules = append(rules, "MAP *.test "+b.origin.Addr, "MAP *.test. "+b.origin.Addr, "MAP * ~NOTFOUND")
	// The preference behind the CACertificates policy makes the root a trust anchor, so every check of a chain stays on.
	profile, err := os.MkdirTemp("", "parity-")
	testenv.Check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(profile) })
	testenv.Check(t, os.Mkdir(filepath.Join(profile, "Default"), 0o700))
	preferences := fmt.Sprintf(`{"certificates": {"ca_certificates": [%q]}}`, base64.StdEncoding.EncodeToString(s.root.Raw))
	testenv.Check(t, os.WriteFile(filepath.Join(profile, "Default", "Preferences"), []byte(preferences), 0o600))
	b.client = cdptest.StartPlain(t, testenv.Chromium(t), "--user-data-dir="+profile, "--host-resolver-rules="+strings.Join(rules, ","),
		"--disable-field-trial-config", "--disable-background-networking", "--disable-component-update", "--password-store=basic")
	return b
}

func (s *suite) startGuarded(t *testing.T) (*side, *cdptest.Serve) {
	b := s.newSide(t)
	roots := filepath.Join(t.TempDir(), "root.pem")
	testenv.Check(t, os.WriteFile(roots, []byte(s.root.PEM()), 0o644))
	var entries []string
	resolve := map[string]string{}
	for _, h := range s.hosts {
		if !h.undeclared {
			entries = append(entries, strings.TrimPrefix(h.url, "https://"))
		}
		if h.place != noAddress {
			resolve[h.name] = b.address(h)
		}
	}
	serve := cdptest.StartServe(t, asJSON(map[string]any{
		"version": 1, "name": "differential",
		"browser":  map[string]any{"path": testenv.Chromium(t)},
		"hosts":    map[string]any{"write": entries, "allow_ports": []int{otherPort}},
		"commits":  map[string]any{"mode": "allow"},
		"record":   map[string]any{"pictures": "none"},
		"limits":   map[string]any{"actions": 100000},
		"upstream": map[string]any{"ca_file": roots, "allow_private": []string{"127.0.0.1/32"}, "resolve": resolve},
	}))
	b.client = serve.Connect(t)
	return b, serve
}

func asJSON(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

// play runs every scenario in one browser. Navigations go on beside the fetches.
func (s *suite) play(t *testing.T, b *side) []view {
	views := make([]view, len(s.scenarios))
	var visits, fetches []int
	for i, c := range s.scenarios {
		if views[i] = (view{}); c.visits {
			visits = append(visits, i)
		} else {
			fetches = append(fetches, i)
		}
	}
	tab := b.client.NewPage(t, "")
	var visiting sync.WaitGroup
	defer visiting.Wait()
	visiting.Go(func() {
		for _, i := range visits {
			views[i].add(0, b.visit(tab, s.scenarios[i].steps[0]))
		}
	})
	for batch := range slices.Chunk(fetches, batchSize) {
		s.playFetches(t, b, batch, views)
	}
	visiting.Wait()
	for i, c := range s.scenarios {
		b.addArrivals(c, views[i])
	}
	return views
}

// playFetches runs scenarios in a browser context of their own, each from a page of its scheme.
func (s *suite) playFetches(t *testing.T, b *side, batch []int, views []view) {
	context := cdptest.Field(b.client.Must(t, "Target.createBrowserContext", nil), "browserContextId")
	pages := map[bool]*cdptest.Session{}
	queue := make(chan int, len(batch))
	for _, i := range batch {
		if plain := s.scenarios[i].hosts[0].protocol == plainHTTP; pages[plain] == nil {
			pages[plain] = b.openPage(t, context, s.pages[plain])
		}
		queue <- i
	}
	close(queue)
	var running sync.WaitGroup
	for range workers {
		running.Go(func() {
			for i := range queue {
				c := s.scenarios[i]
				for n, step := range c.steps {
					step.URL += "#" + label(i, n)
					views[i].add(n, b.fetch(pages[c.hosts[0].protocol == plainHTTP], c.hosts[0], step))
				}
			}
		})
	}
	running.Wait()
	s.addLater(t, b, pages, batch, views)
	b.client.Must(t, "Target.disposeBrowserContext", cdptest.Params{"browserContextId": context})
}

func (b *side) openPage(t *testing.T, context string, h *host) *cdptest.Session {
	created := b.client.Must(t, "Target.createTarget", cdptest.Params{"url": "about:blank", "browserContextId": context})
	page := b.client.Attach(t, cdptest.Field(created, "targetId"))
	page.Must(t, "Page.enable", nil)
	page.Must(t, "Page.setLifecycleEventsEnabled", cdptest.Params{"enabled": true})
	page.Navigate(t, h.url+rawsite.OKPath)
	page.Must(t, "Network.enable", cdptest.Params{"maxTotalBufferSize": 1, "maxPostDataSize": 1})
	page.Eval(t, testenv.ReadFile(t, "testdata/differential.js"))
	return page
}

func label(scenario, step int) string { return fmt.Sprint(scenario, "-", step) }

func (v view) add(step int, seen view) {
	for name, value := range seen {
		v[fmt.Sprintf("step %d %s", step+1, name)] = value
	}
}

func evaluate(page *cdptest.Session, script string) view {
	value, err := page.TryEval(script)
	if err != nil {
		return view{"trouble": err.Error()}
	}
	seen := view{}
	for name, text := range value.(map[string]any) {
		seen[name] = fmt.Sprint(text)
	}
	return seen
}

func (b *side) fetch(page *cdptest.Session, h *host, step step) view {
	step.Patience = int(testenv.Patience.Milliseconds()) / 2
	if !step.inTwo {
		return evaluate(page, "readAll("+asJSON(step)+")")
	}
	seen := evaluate(page, "readHead("+asJSON(step)+")")
	b.origin.Release(h.name)
	maps.Copy(seen, evaluate(page, "readBody("+asJSON(step.URL)+")"))
	return seen
}

const readDocument = `(e => ({url: location.href, status: e.responseStatus, protocol: e.nextHopProtocol, redirects: e.redirectCount,
	type: document.contentType + " " + document.characterSet, body: document.body.textContent}))(performance.getEntriesByType("navigation")[0])`

func (b *side) visit(tab *cdptest.Session, step step) view {
	if step.trusting {
		_, _ = tab.Call("Security.setIgnoreCertificateErrors", cdptest.Params{"ignore": true})
		defer func() { _, _ = tab.Call("Security.setIgnoreCertificateErrors", cdptest.Params{"ignore": false}) }()
	}
	result, err := tab.Call("Page.navigate", cdptest.Params{"url": step.URL})
	if err != nil {
		return view{"trouble": err.Error()}
	}
	text, loader := cdptest.Field(result, "errorText"), cdptest.Field(result, "loaderId")
	if text != "net::ERR_ABORTED" { // Any other error loads a page of its own.
		_, err = b.client.Wait(func(m cdptest.Message) bool {
			return m.Method == "Page.lifecycleEvent" && testenv.HasAll(string(m.Params), loader, `"load"`)
		})
	}
	switch {
	case err != nil:
		return view{"trouble": err.Error(), "error": text}
	case text != "":
		return view{"error": text}
	}
	return evaluate(tab, readDocument)
}

// addLater adds what is cheaper to read for a whole batch at once: protocols, and the errors of fetches.
func (s *suite) addLater(t *testing.T, b *side, pages map[bool]*cdptest.Session, batch []int, views []view) {
	protocols, failures := view{}, view{}
	for _, page := range pages {
		maps.Copy(protocols, evaluate(page, "readProtocols()"))
	}
	for _, i := range batch {
		c := s.scenarios[i]
		page := pages[c.hosts[0].protocol == plainHTTP]
		for n, step := range c.steps {
			if step.inspects {
				issuer := cdptest.Field(page.WaitEvent(t, "Network.responseReceived", c.hosts[0].name), "response", "securityDetails", "issuer")
				views[i].add(n, view{"has the site's certificate": fmt.Sprint(issuer == s.root.Subject.CommonName)})
			}
			if views[i][fmt.Sprintf("step %d thrown", n+1)] != "" {
				testenv.Eventually(t, c.name+" has its Network.loadingFailed", func() bool {
					if failures[label(i, n)] == "" {
						maps.Copy(failures, readFailures(b.client, page))
					}
					return failures[label(i, n)] != ""
				})
				views[i].add(n, view{"error": failures[label(i, n)]})
			} else if n < len(c.steps)-1 && step.Redirect == "" { // The last step's timing may not be in yet.
				views[i].add(n, view{"protocol": protocols[label(i, n)]})
			}
		}
	}
}

// readFailures returns the errors of a page's fetches, by label.
func readFailures(client *cdptest.Client, page *cdptest.Session) view {
	labels, failures := map[string]string{}, view{}
	for _, m := range client.Events() {
		switch {
		case m.SessionID != page.ID:
		case m.Method == "Network.requestWillBeSent":
			if id := cdptest.Field(m.Params, "requestId"); labels[id] == "" && cdptest.Field(m.Params, "type") == "Fetch" {
				labels[id] = strings.TrimPrefix(cdptest.Field(m.Params, "request", "urlFragment"), "#")
			}
		case m.Method == "Network.loadingFailed":
			failures[labels[cdptest.Field(m.Params, "requestId")]] = cdptest.Field(m.Params, "errorText")
		}
	}
	return failures
}

func (b *side) addArrivals(c *scenario, v view) {
	var lines []string
	for _, h := range c.hosts {
		arrivals := append(b.origin.Arrivals(h.name), b.outside.Arrivals(h.name)...)
		if h.undeclared { // It serves certificates, and how often they are fetched is up to a cache.
			if len(arrivals) > 0 {
				v["fetched from "+h.name] = arrivals[0].Method + " " + arrivals[0].Target
			}
			continue
		}
		if c.visits { // A navigation opens spare connections, and is repeated on those that happen to be ready.
			arrivals = slices.CompactFunc(arrivals, func(a, b rawsite.Arrival) bool { return slices.Equal(a.Head, b.Head) })
		}
		for _, a := range arrivals {
			lines = append(lines, a.Method+" "+a.Target)
			v[fmt.Sprint("arrival ", len(lines))] = fmt.Sprintf("server name %q\n%s\n%d bytes, %.4x",
				a.ServerName, strings.Join(a.Head, "\n"), len(a.Body), sha256.Sum256(a.Body))
		}
	}
	v["arrivals"] = strings.Join(lines, "\n")
}

// compare plays the suite in both browsers, and fails for each scenario that differs other than deliberately.
func (s *suite) compare(t *testing.T) (plain, guarded *side, serve *cdptest.Serve) {
	plain = s.startPlain(t)
	guarded, serve = s.startGuarded(t)
	var control []view
	var running sync.WaitGroup
	running.Go(func() { control = s.play(t, plain) })
	defer running.Wait()
	views := s.play(t, guarded)
	if running.Wait(); control == nil {
		t.FailNow()
	}
	differing := 0
	for i, c := range s.scenarios {
		if problems := c.check(control[i], views[i]); len(problems) > 0 {
			differing++
			t.Errorf("%s (%s, %s):\n%s", c.name, c.hosts[0].protocol, c.hosts[0].name, strings.Join(problems, "\n"))
		}
	}
	t.Logf("%d of %d scenarios differ; RAPID_SEED=%d repeats them", differing, len(s.scenarios), s.seed)
	return plain, guarded, serve
}

func (c *scenario) check(plain, guarded view) (problems []string) {
	// Two browsers that fail alike prove nothing.
	if all := fmt.Sprint(plain); !strings.Contains(all, c.control) || strings.Contains(all, " trouble:") || strings.Contains(all, "TimeoutError") {
		return []string{fmt.Sprintf("the control should show %q, and shows %.900q", c.control, all)}
	}
	if c.differs != "" {
		before := maps.Clone(plain)
		if deliberate[c.differs](plain, c.fails); maps.Equal(before, plain) {
			problems = append(problems, fmt.Sprintf("%q does not apply to %.900q", c.differs, plain))
		}
	}
	names := maps.Clone(plain)
	maps.Copy(names, guarded)
	for _, name := range slices.Sorted(maps.Keys(names)) {
		if want, got := plain[name], guarded[name]; want != got {
			from := 0
			for from < min(len(want), len(got)) && want[from] == got[from] {
				from++
			}
			from = max(0, from-30)
			problems = append(problems, fmt.Sprintf("%s: plain %.110q, guarded %.110q", name, want[from:], got[from:]))
		}
	}
	return problems
}
