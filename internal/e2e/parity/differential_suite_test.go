package parity_test

import (
	"crypto/tls"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"testing"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/rawsite"
)

type protocol string

const (
	noALPN    protocol = "HTTP/1 without ALPN"
	http1     protocol = "HTTP/1"
	http2     protocol = "HTTP/2"
	plainHTTP protocol = "plain HTTP"

	otherPort = 8443
	plainPort = 8080 // Chromium would try https first on port 80.
)

var (
	textProtocols = []protocol{noALPN, http1, plainHTTP}
	allProtocols  = append([]protocol{http2, http2}, textProtocols...)
)

// place is where a host's name leads.
type place int

const (
	served place = iota
	outside
	closedPort
	noAddress
	fronted // behind rawsite's Front
)

type host struct {
	rawsite.Site
	name, url  string
	protocol   protocol
	place      place
	undeclared bool
}

// step is a navigation, or a fetch with these options.
type step struct {
	URL         string          `json:"url"`
	Method      string          `json:"method,omitempty"`
	Headers     []rawsite.Field `json:"headers,omitempty"`
	Body        string          `json:"body,omitempty"` // a kind that the page makes
	Size        int             `json:"size"`
	Redirect    string          `json:"redirect,omitempty"`
	Credentials string          `json:"credentials,omitempty"`
	Patience    int             `json:"patience"`

	inTwo    bool // the answer's second part waits until the page has the head
	trusting bool // the client asks to ignore certificate errors
	inspects bool // the client looks at the certificate
}

// scenario has hosts of its own, so that no connection, cookie or cache entry carries over to another.
type scenario struct {
	name    string
	hosts   []*host
	steps   []step
	visits  bool   // its steps are navigations
	control string // a text that plain Chromium's view must hold
	differs string // a key of deliberate
	fails   string // the error that guarded Chromium then gives, if any
}

type suite struct {
	*rand.Rand
	t         *testing.T
	seed      uint64
	root      *rawsite.Certificate
	hosts     []*host
	pages     map[bool]*host // by whether it is plain HTTP
	scenarios []*scenario
}

// newSuite takes its seed as the property tests do: 1, or RAPID_SEED, where 0 draws one.
func newSuite(t *testing.T) *suite {
	s := &suite{t: t, seed: 1}
	if text := os.Getenv("RAPID_SEED"); text != "" {
		var err error
		s.seed, err = strconv.ParseUint(text, 10, 64)
		testenv.Check(t, err)
	}
	if s.seed == 0 {
		s.seed = rand.Uint64()
	}
	s.Rand = rand.New(rand.NewPCG(s.seed, 0))
	s.root = s.root.Authority(t, "Parity root")
	s.pages = map[bool]*host{false: s.host(http2), true: s.host(plainHTTP)}
	return s
}

func (s *suite) host(p protocol, answers ...rawsite.Answer) *host {
	h := &host{name: fmt.Sprintf("h%d.parity.test", len(s.hosts)), protocol: p}
	h.Answers, h.url = answers, "https://"+h.name
	if p == plainHTTP {
		h.url = fmt.Sprintf("http://%s:%d", h.name, plainPort)
	}
	h.use(s.root.Leaf(s.t, h.name).Config())
	s.hosts = append(s.hosts, h)
	return h
}

func (h *host) use(config *tls.Config) {
	config.NextProtos = map[protocol][]string{http1: {"http/1.1"}, http2: {"h2"}}[h.protocol]
	h.TLS = config
}

// fetch adds a scenario. An ordinary read follows its steps, to show that they left no connection spoiled.
func (s *suite) fetch(name string, h *host, steps ...step) *scenario {
	c := &scenario{name: name, hosts: []*host{h}}
	for _, step := range append(steps, step{URL: rawsite.OKPath}) {
		if step.URL == "" || step.URL[0] == '/' {
			step.URL = h.url + step.URL
		}
		c.steps = append(c.steps, step)
	}
	s.scenarios = append(s.scenarios, c)
	return c
}

// visit adds a scenario that navigates once.
func (s *suite) visit(name string, h *host, url string) *scenario {
	c := s.fetch("goto: "+name, h, step{URL: url})
	c.steps, c.visits = c.steps[:1], true
	return c
}

func (c *scenario) shows(control string) *scenario {
	c.control = control
	return c
}

// times is how many scenarios of a kind to draw.
func times(quick int) int {
	if testenv.Full() {
		return 8 * quick
	}
	return quick
}

func pick[T any](s *suite, from ...T) T { return from[s.IntN(len(from))] }

// some draws up to most items.
func some[T any](s *suite, most int, from ...T) (drawn []T) {
	for range s.IntN(most + 1) {
		drawn = append(drawn, pick(s, from...))
	}
	return drawn
}

func raw(bytes string, end rawsite.End) rawsite.Answer {
	return rawsite.Answer{First: rawsite.Part{Bytes: bytes}, End: end}
}

func frames(all ...rawsite.Frame) rawsite.Answer {
	return rawsite.Answer{First: rawsite.Part{Frames: all}}
}

var hello = rawsite.Reply(200, "hello")
