package tunnel

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"sallyport/policy"
)

const (
	unnamed     = "a connection" // stands for a target that the client never gave
	established = "HTTP/1.1 200 OK\r\n\r\n"
)

// connect serves a client that honours the proxy variables.
func (t *Tunnel) connect(client net.Conn) {
	_ = client.SetReadDeadline(time.Now().Add(openingTimeout))
	limit := &io.LimitedReader{R: client, N: maxOpening}
	request, read, early, err := readRequest(limit)
	switch {
	case len(read) == 0:
		return // It asked for nothing.
	case err != nil:
		t.refuse(client, unnamed, notConnect())
		return
	case request.Method != http.MethodConnect && request.URL.Scheme == "http" && t.Policy.DeclaresOrigin(request.URL):
		t.Judge(client, read, "", "")
		return
	case request.Method != http.MethodConnect:
		port, _ := strconv.Atoi(cmp.Or(request.URL.Port(), "80")) // The URL has been parsed.
		d := t.Policy.RefuseEndpoint(policy.Endpoint{Host: request.URL.Hostname(), Port: port})
		if d.Reason == policy.ReasonHostNotDeclared {
			d.Reason, d.Message = policy.ReasonNotHTTPS, "The agent's own process may not use plain http."
		}
		t.refuse(client, "http://"+request.Host, d)
		return
	}
	host := request.URL.Hostname()
	port, err := strconv.ParseUint(request.URL.Port(), 10, 16)
	if err != nil {
		t.refuse(client, unnamed, notConnect())
		return
	}
	if t.Policy.Gated(host) {
		_, _ = io.WriteString(client, established) // If the client has gone, no hello follows.
		t.Judge(client, early, host, request.URL.Port())
		return
	}
	target := address(host, int(port))
	server, refusal := t.Dial(t.ctx, host, int(port))
	if server == nil {
		t.refuse(client, target, refusal)
		return
	}
	defer t.closeWithTunnel(server)()
	_, _ = io.WriteString(client, established) // As above.
	_ = client.SetReadDeadline(time.Now().Add(openingTimeout))
	in := io.MultiReader(bytes.NewReader(early), limit)
	name, hello, err := readHello(in)
	switch {
	case len(hello) == 0:
	case err != nil:
		t.Refused(target, notTLS())
	case !sameName(name, host):
		t.deny(client, target, policy.Decision{
			Reason: policy.ReasonHostMismatch, Message: "The name in the TLS handshake is not the one in CONNECT.", Fix: "Use one name in both.",
		})
	default:
		limit.N = math.MaxInt64
		t.relay(target, client, io.MultiReader(bytes.NewReader(hello), in), server)
	}
}

// route serves a client that looked the name up and connected by itself.
func (t *Tunnel) route(client net.Conn, to policy.Endpoint) {
	_ = client.SetReadDeadline(time.Now().Add(openingTimeout))
	in, port := io.LimitReader(client, maxOpening), to.Port
	name, hello, err := readHello(in)
	if len(hello) == 0 {
		return
	}
	if err != nil { // Plain http names its host in a header, and TLS to an IP address nowhere.
		if hello[0] == tlsHandshake {
			name = to.Host
		} else if request, read, _, err := readRequest(io.MultiReader(bytes.NewReader(hello), in)); err == nil {
			name = (&url.URL{Host: request.Host}).Hostname()
			if len(read) > len(hello) {
				hello = read
			}
		}
		if !t.Policy.Gated(name) && !policy.OnLoopback(name) {
			t.Refused(unnamed, notTLS())
			return
		}
	}
	if err != nil || t.Policy.Gated(name) {
		t.Judge(client, hello, name, strconv.Itoa(port))
		return
	}
	target := address(name, port)
	server, refusal := t.Dial(t.ctx, name, port)
	if server == nil {
		t.deny(client, target, refusal)
		return
	}
	defer t.closeWithTunnel(server)()
	t.relay(target, client, io.MultiReader(bytes.NewReader(hello), client), server)
}

// forward serves an endpoint.
func (t *Tunnel) forward(client net.Conn, e policy.Endpoint) {
	server, refusal := t.DialEndpoint(t.ctx, e)
	if server == nil {
		t.Refused(e.String(), refusal)
		return
	}
	defer t.closeWithTunnel(server)()
	t.relay(e.String(), client, client, server)
}

func (t *Tunnel) refuse(client net.Conn, target string, d policy.Decision) {
	if t.ctx.Err() == nil {
		t.Refused(target, d)
	}
	status := http.StatusForbidden
	if d.Reason == policy.ReasonUpstream {
		status = http.StatusBadGateway
	}
	body := fmt.Sprintf("Sallyport refused this (%s): %s %s\n", d.Reason, d.Message, cmp.Or(d.Flag, d.Fix))
	// Most clients show only the status line of a refused CONNECT.
	_, _ = fmt.Fprintf(client, "HTTP/1.1 %d Sallyport refused this (%s)\r\nSallyport-Reason: %[2]s\r\nContent-Type: text/plain; charset=utf-8\r\n"+
		"Content-Length: %d\r\nConnection: close\r\n\r\n%s", status, d.Reason, len(body), body)
}

// deny refuses a client that has begun TLS.
func (t *Tunnel) deny(client net.Conn, target string, d policy.Decision) {
	t.Refused(target, d)
	_, _ = client.Write(accessDenied)
}

func address(host string, port int) string {
	if port == httpsPort {
		return "https://" + host
	}
	return "https://" + net.JoinHostPort(host, strconv.Itoa(port))
}

func notConnect() policy.Decision {
	return policy.Decision{Reason: policy.ReasonBadRequest, Message: "This is not a CONNECT to a host and port.", Fix: "Use the proxy in HTTPS_PROXY as an HTTP proxy."}
}

func notTLS() policy.Decision {
	return policy.Decision{Reason: policy.ReasonNotHTTPS, Message: "The connection did not begin with a TLS handshake that names its host.", Fix: "Use https, with the host's name."}
}
