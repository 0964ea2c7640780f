//go:build vm

package node

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"sallyport/internal/testenv"
)

const (
	nodeLocalDNS = "169.254.20.10"
	neighbour    = "169.254.20.11"
	privateSite  = "192.168.7.7"
)

// A door is a protocol, an address and a port, as bash names them beneath /dev.
// No metadata address is among them: the schema module reads what the manifest says of those.
var (
	dnsDoors    = []string{"udp/" + nodeLocalDNS + "/53", "tcp/" + nodeLocalDNS + "/53"}
	siteDoors   = []string{"tcp/" + site + "/80"}
	closedDoors = []string{
		"tcp/" + nodeLocalDNS + "/80", "udp/" + neighbour + "/53", "udp/" + site + "/53",
		"tcp/" + site + "/8080", "tcp/" + privateSite + "/443",
	}
)

type knock struct{ door, sender string }

// listen notes who knocks at a door beside the node.
func (c *cluster) listen(t *testing.T, door string, knocks *testenv.Journal[knock]) {
	parts := strings.Split(door, "/")
	c.addAddress(t, parts[1])
	address := net.JoinHostPort(parts[1], parts[2])
	note := func(from net.Addr) {
		sender, _, _ := net.SplitHostPort(from.String())
		knocks.Add(knock{door, sender})
	}
	if parts[0] == "udp" {
		socket, err := net.ListenPacket("udp", address)
		testenv.Check(t, err)
		t.Cleanup(func() { _ = socket.Close() })
		go func() {
			for {
				_, from, err := socket.ReadFrom(make([]byte, 1))
				if err != nil {
					return
				}
				note(from)
			}
		}()
		return
	}
	listener, err := net.Listen("tcp", address)
	testenv.Check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			note(conn.RemoteAddr())
			_ = conn.Close()
		}
	}()
}

// knockAt returns the doors that took a pod's bytes. A fence drops packets, so only time shows a TCP door closed.
func (c *cluster) knockAt(t *testing.T, pod string, doors []string) []string {
	return strings.Fields(c.run(t, fmt.Sprintf(`kubectl exec %s -- bash -c `+
		`'for door; do timeout 8 bash -c "echo >/dev/$door && echo $door" 2>/dev/null & done; wait' - %s`, pod, strings.Join(doors, " "))))
}

func (c *cluster) fence(t *testing.T) {
	var knocks testenv.Journal[knock]
	outside := slices.Concat(dnsDoors, siteDoors, closedDoors)
	for _, door := range outside {
		c.listen(t, door, &knocks)
	}
	replica := "tcp/" + c.field(t, "sallyport-1", ".status.podIP")
	cdp, metrics, console := replica+"/9222", replica+"/9223", replica+"/9224"
	hub := c.field(t, hubPod, ".items[0].metadata.name")
	for _, pod := range []struct {
		name            string
		outside, inside []string
	}{
		{"-n agents agent", outside, []string{cdp}}, // No policy selects it, so it shows that each door is there.
		{"-n sallyport sallyport-0", slices.Concat(dnsDoors, siteDoors), nil},
		{"-n sallyport " + hub, dnsDoors, []string{console}},
	} {
		sender := c.run(t, "kubectl get pod -o 'jsonpath={.status.podIP}' "+pod.name)
		opened := c.knockAt(t, pod.name, slices.Concat(outside, []string{cdp, metrics, console}))
		for _, door := range []string{cdp, metrics, console} {
			if got := slices.Contains(opened, door); got != slices.Contains(pod.inside, door) {
				t.Errorf("%s reached %s: %v", pod.name, door, got)
			}
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute) // All is sent by now.
		for _, door := range pod.outside {
			if _, err := knocks.Wait(ctx, func(k knock) bool { return k == knock{door, sender} }); err != nil {
				t.Errorf("%s did not reach %s", pod.name, door)
			}
		}
		cancel()
		for _, k := range knocks.All() {
			if k.sender == sender && !slices.Contains(pod.outside, k.door) {
				t.Errorf("%s reached %s", pod.name, k.door)
			}
		}
	}
}
