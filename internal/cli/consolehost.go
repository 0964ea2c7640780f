package cli

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"sync"

	"sallyport/internal/answer/console"
	"sallyport/internal/answer/control"
	"sallyport/internal/answer/hub"
	"sallyport/internal/run/notice"
	"sallyport/internal/run/supervisor"
	"sallyport/internal/service/endpoint"
)

// consoleHost is a process's console, which opens when it is first needed.
type consoleHost struct {
	address string
	// onDemand is for serve's default address, which another service may want for itself.
	// It is taken only when a link is needed, and any other will do.
	onDemand    bool
	listener    net.Listener // from systemd, or once open
	public      *url.URL
	certificate func() *tls.Certificate // nil without TLS
	viewers     []string                // ids of groups
	state       string
	fleet       *hub.Fleet // nil but at a hub
	notices     *notice.Printer

	mu        sync.Mutex
	registry  *control.Registry // nil before the control socket opens, and after it closes
	proxy     *console.Proxy
	hubSecret string
	server    *console.Server
	stop      func()
}

func (h *consoleHost) attach(c *supervisor.Config, openAtOnce bool) {
	c.ConsoleURL = h.url
	c.OnControl = func(socket *control.Server) (stop func(), err error) {
		h.mu.Lock()
		h.registry = &socket.Registry
		h.mu.Unlock()
		if openAtOnce {
			if err := h.announce(); err != nil {
				return nil, err
			}
		}
		return h.close, socket.OfferConsole(h.link, h.viewers...)
	}
}

func (h *consoleHost) open() (*console.Server, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.registry == nil {
		return nil, errors.New("the console has closed")
	} else if h.server != nil {
		return h.server, nil
	}
	if err := h.listen(); err != nil {
		return nil, err
	}
	var config *tls.Config
	own := &url.URL{Scheme: "http", Host: h.listener.Addr().String()}
	if address, ok := h.listener.Addr().(*net.TCPAddr); ok && address.IP.IsUnspecified() {
		own.Host = fmt.Sprintf("127.0.0.1:%d", address.Port)
	}
	if h.certificate != nil {
		own.Scheme, config = "https", serverTLS(h.certificate)
	}
	if h.public == nil {
		h.public = own
	}
	server, err := h.newServer()
	if err != nil {
		return nil, fmt.Errorf("--console-url: %w", err)
	}
	server.Trust(h.proxy)
	server.TrustHub(h.hubSecret)
	h.server, h.stop = server, endpoint.ListenTLS(h.listener, server, config)
	if h.onDemand {
		h.sayAddress()
	}
	return server, nil
}

func (h *consoleHost) newServer() (*console.Server, error) {
	if h.fleet != nil {
		return console.NewHub(h.fleet, h.state, h.public)
	}
	return console.New(h.registry, h.state, h.public)
}

func (h *consoleHost) listen() (err error) {
	if h.listener != nil {
		return nil
	}
	if h.listener, err = listen("--console", h.address); err != nil && h.onDemand {
		h.notices.Say("%s is taken, so the console uses a free port; choose one with --console", h.address)
		h.listener, err = listen("--console", freePort)
	}
	return err
}

func (h *consoleHost) announce() error {
	if _, err := h.open(); err != nil {
		return err
	}
	h.sayAddress()
	return nil
}

func (h *consoleHost) sayAddress() {
	command := "sallyport console"
	if h.fleet != nil {
		command += " --hub URL --token-file FILE"
	}
	h.notices.Say("console on %s; `%s` prints a sign-in link", h.public, command)
}

func (h *consoleHost) url() string {
	if _, err := h.open(); err != nil {
		return ""
	}
	return h.public.String()
}

func (h *consoleHost) link(p control.Person, viewer bool) (string, error) {
	server, err := h.open()
	if err != nil {
		return "", err
	}
	return server.Link(p, viewer)
}

func (h *consoleHost) trust(proxy *console.Proxy, hubSecret string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.proxy, h.hubSecret = proxy, hubSecret; h.server != nil {
		h.server.Trust(proxy)
		h.server.TrustHub(hubSecret)
	}
}

func (h *consoleHost) close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.registry = nil; h.server != nil {
		h.server.Drain()
		h.stop()
	}
}
