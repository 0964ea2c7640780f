package proxy

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
)

const maxProxyAnswer = 64 << 10

var errUpstreamProxy = errors.New("upstream proxy")

// throughProxy opens a tunnel through upstream.proxy, which resolves the name and judges the
// address. The proxy's own address is the operator's choice and is not judged.
func (d *dialer) throughProxy(ctx context.Context, to authority, proxy *url.URL) (net.Conn, error) {
	addr := net.JoinHostPort(proxy.Hostname(), cmp.Or(proxy.Port(), defaultPorts[proxy.Scheme]))
	raw, err := d.dial(ctx, "tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("%w %s: %w", errUpstreamProxy, addr, err)
	}
	conn := raw
	if proxy.Scheme == "https" {
		conn = tls.Client(raw, &tls.Config{ServerName: proxy.Hostname(), RootCAs: d.roots()})
	}
	head := fmt.Sprintf("CONNECT %s HTTP/1.1\r\nHost: %[1]s\r\n", to)
	if proxy.User != nil {
		password, _ := proxy.User.Password()
		head += "Proxy-Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(proxy.User.Username()+":"+password)) + "\r\n"
	}
	inTime := context.AfterFunc(ctx, func() { _ = raw.Close() })
	err = askForTunnel(conn, head+"\r\n")
	if !inTime() {
		err = ctx.Err()
	}
	if err != nil {
		_ = raw.Close()
		return nil, fmt.Errorf("%w %s: %w", errUpstreamProxy, addr, err)
	}
	return conn, nil
}

// askForTunnel quotes nothing that the proxy said: it could echo the credentials.
func askForTunnel(conn net.Conn, request string) error {
	if _, err := io.WriteString(conn, request); err != nil {
		return err
	}
	// Reading ahead loses nothing, since in TLS the client speaks first.
	res, err := http.ReadResponse(bufio.NewReader(io.LimitReader(conn, maxProxyAnswer)), &http.Request{Method: http.MethodConnect})
	if err != nil {
		return errors.New("it gave no HTTP answer to CONNECT")
	}
	if res.StatusCode/100 != 2 {
		return fmt.Errorf("it answered CONNECT with %d %s", res.StatusCode, http.StatusText(res.StatusCode))
	}
	return nil
}
