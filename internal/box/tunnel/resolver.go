package tunnel

import (
	"cmp"
	"errors"
	"net"
	"strings"

	"golang.org/x/net/dns/dnsmessage"
)

const maxQuery = 4096 // bytes

// answerQueries gives every name the tunnel's address, and asks nobody. The name is judged
// when the client connects, where a refusal knows the port and means a real attempt.
func (t *Tunnel) answerQueries(conn net.PacketConn, l Layout) {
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
				Body:   &dnsmessage.AResource{A: cmp.Or(l.names[name], everyHost).As4()},
			}}
		}
		if packed, err := reply.Pack(); err == nil {
			_, _ = conn.WriteTo(packed, from) // The client asks again.
		}
	}
}
