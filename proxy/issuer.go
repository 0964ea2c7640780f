package proxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
)

const (
	maxIssuerFile      = 64 << 10 // as in Chromium
	maxIssuerRedirects = 5
	firstFreePort      = 1024
)

// fetchIssuer gets the certificate that a declared host has left out of its chain. Its address comes from that host's
// certificate, and the request holds nothing of the browser's.
func (g *Gate) fetchIssuer(ctx context.Context, host, address string) ([]byte, error) {
	if !g.enter() {
		return nil, net.ErrClosed
	}
	defer g.busy.Done()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(g.ctx, cancel)()
	for range maxIssuerRedirects + 1 {
		res, err := g.askIssuer(ctx, host, address)
		if err != nil {
			return nil, err
		}
		file, err := io.ReadAll(io.LimitReader(res.Body, maxIssuerFile+1))
		_ = res.Body.Close()
		next, noLocation := res.Location()
		switch {
		case res.StatusCode/100 == 3 && noLocation == nil:
			address = next.String()
		case res.StatusCode != http.StatusOK:
			return nil, fmt.Errorf("its server answered %d", res.StatusCode)
		case len(file) > maxIssuerFile:
			return nil, errors.New("it is larger than 64 KiB")
		default:
			return file, err
		}
	}
	return nil, errors.New("its server redirects too often")
}

func (g *Gate) askIssuer(ctx context.Context, host, address string) (*http.Response, error) {
	r, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, errors.New("its address is malformed")
	}
	to, ok := parseAuthority(r.URL.Host, defaultPorts["http"])
	if port, _ := strconv.Atoi(to.port); !ok || r.URL.Scheme != "http" || to.port != defaultPorts["http"] && port < firstFreePort {
		return nil, errors.New("its address is not plain http on port 80 or an unreserved one")
	}
	if g.policy.Denies(to.host) || g.restriction.denies(to.host) {
		return nil, errors.New("its host is on a deny list")
	}
	r.Header.Set("User-Agent", "Sallyport")
	if err := g.arbiter.FetchesIssuer(host, r.URL); err != nil {
		return nil, err
	}
	d := g.upstream.dialer
	transport := &http.Transport{DisableKeepAlives: true, DisableCompression: true, MaxResponseHeaderBytes: maxIssuerFile}
	transport.DialContext = func(context.Context, string, string) (net.Conn, error) { return d.reach(ctx, to, route{}) }
	if proxy := d.proxyFor(to); proxy != nil { // Proxies seldom allow a tunnel to port 80.
		transport.Proxy = func(*http.Request) (*url.URL, error) { return proxy, nil }
		transport.DialContext = func(context.Context, string, string) (net.Conn, error) { return d.dialProxy(ctx, proxy) }
		transport.DialTLSContext = transport.DialContext
	}
	return transport.RoundTrip(r)
}
