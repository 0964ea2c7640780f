package tunnel

import (
	"cmp"
	"errors"
	"net"
	"net/netip"
	"strings"

	"golang.org/x/net/dns/dnsmessage"

	"sallyport/policy"
)

const maxQuery = 4096 // bytes

// answerQueries gives every name the tunnel's address, and asks nobody. The name is judged
// when the client connects, where a refusal knows the port and means a real attempt.
func (t *Tunnel) answerQueries(conn net.PacketConn) {
	buffer := make([]byte, maxQuery)
	for {
		size, from, err := conn.ReadFrom(buffer)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		var query dnsmessage.Message
		if err != nil || query.Unpack(buffer[:size]) != nil || query.Response || len(query.Questions) != 1 {
			continue
		}
		reply := dnsmessage.Message{
			Header:    dnsmessage.Header{ID: query.ID, Response: true, Authoritative: true, RecursionDesired: query.RecursionDesired, RecursionAvailable: true},
			Questions: query.Questions,
		}
		if asked := query.Questions[0]; asked.Type == dnsmessage.TypeA {
			name := strings.ToLower(strings.TrimSuffix(asked.Name.String(), "."))
			t.lastName.Store(&name)
			reply.Answers = []dnsmessage.Resource{{
				Header: dnsmessage.ResourceHeader{Name: asked.Name, Class: dnsmessage.ClassINET},
				Body:   &dnsmessage.AResource{A: cmp.Or(t.names[name], everyHost).As4()},
			}}
		}
		if packed, err := reply.Pack(); err == nil {
			_, _ = conn.WriteTo(packed, from) // The client asks again.
		}
	}
}

// EndpointAt guesses what a client meant by an address, which only words a refusal.
func (t *Tunnel) EndpointAt(address netip.AddrPort) policy.Endpoint {
	ip, port := address.Addr(), int(address.Port())
	for name, own := range t.names {
		if own == ip {
			return policy.Endpoint{Host: name, Port: port}
		}
	}
	if name := t.lastName.Load(); ip == everyHost && name != nil {
		return policy.Endpoint{Host: *name, Port: port}
	}
	if ip == loopback {
		return policy.Local(port)
	}
	return policy.Endpoint{Host: ip.String(), Port: port}
}
