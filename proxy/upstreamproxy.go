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

	"sallyport/proxy/internal/message"
)

const maxProxyAnswer = 64 << 10

var errUpstreamProxy = errors.New("upstream proxy")

// throughProxy opens a tunnel through upstream.proxy, which resolves the name and judges the
// address. The proxy's own address is the operator's choice and is not judged.
func (d *dialer) throughProxy(ctx context.Context, to authority, proxy *url.URL) (net.Conn, error) {
	conn, err := d.dialProxy(ctx, proxy)
	if err != nil {
		return nil, err
	}
	head := fmt.Sprintf("CONNECT %s HTTP/1.1\r\nHost: %[1]s\r\n", to)
	if proxy.User != nil {
		password, _ := proxy.User.Password()
		head += "Proxy-Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(proxy.User.Username()+":"+password)) + "\r\n"
	}
	inTime := context.AfterFunc(ctx, func() { _ = conn.Close() })
	err = askForTunnel(conn, head+"\r\n")
	if !inTime() {
		err = ctx.Err()
	}
	if err != nil {
		_ = conn.Close()
		return nil, &message.Failure{Name: "ERR_TUNNEL_CONNECTION_FAILED", Err: fmt.Errorf("%w %s: %w", errUpstreamProxy, proxy.Host, err)}
	}
	return conn, nil
}

func (d *dialer) dialProxy(ctx context.Context, proxy *url.URL) (net.Conn, error) {
	conn, err := d.dial(ctx, "tcp", net.JoinHostPort(proxy.Hostname(), cmp.Or(proxy.Port(), defaultPorts[proxy.Scheme])))
	if err != nil {
		return nil, &message.Failure{Name: "ERR_PROXY_CONNECTION_FAILED", Err: fmt.Errorf("%w %s: %w", errUpstreamProxy, proxy.Host, err)}
	}
	if proxy.Scheme == "https" {
		conn = tls.Client(conn, &tls.Config{ServerName: proxy.Hostname(), RootCAs: d.roots()})
	}
	return conn, nil
}

// askForTunnel quotes nothing that the proxy said: it could echo the credentials.
func askForTunnel(conn net.Conn, request string) error {
	if _, err := io.WriteString(conn, request); err != nil {
		return err
	}
	// Reading ahead loses nothing, since the client speaks first.
	res, err := http.ReadResponse(bufio.NewReader(io.LimitReader(conn, maxProxyAnswer)), &http.Request{Method: http.MethodConnect})
	if err != nil {
		return errors.New("it gave no HTTP answer to CONNECT")
	}
	if res.StatusCode/100 != 2 {
		return fmt.Errorf("it answered CONNECT with %d %s", res.StatusCode, http.StatusText(res.StatusCode))
	}
	return nil
}
