package bench

import (
	"bytes"
	"net"
	"testing"
	"time"

	"sallyport/internal/testenv"
)

// distant returns an address that leads to origin with this round trip added.
func distant(b *testing.B, origin string, roundTrip time.Duration) string {
	if roundTrip == 0 {
		return origin
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testenv.Check(b, err)
	b.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go relay(near, origin, roundTrip)
		}
	}()
	return listener.Addr().String()
}

func relay(near net.Conn, origin string, roundTrip time.Duration) {
	defer func() { _ = near.Close() }()
	// The kernel has answered the connect at once, so the first bytes pay for it.
	time.Sleep(roundTrip)
	far, err := net.Dial("tcp", origin)
	if err != nil {
		return
	}
	go forwardLate(far, near, roundTrip/2)
	forwardLate(near, far, roundTrip/2)
}

// forwardLate goes on reading while it holds bytes, so that it delays them without limiting their rate.
func forwardLate(to, from net.Conn, delay time.Duration) {
	type piece struct {
		data []byte
		due  time.Time
	}
	held := make(chan piece, 4096)
	go func() {
		defer close(held)
		for buffer := make([]byte, 64<<10); ; {
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			held <- piece{bytes.Clone(buffer[:n]), time.Now().Add(delay)}
		}
	}()
	for p := range held {
		time.Sleep(time.Until(p.due))
		_, _ = to.Write(p.data) // If that side has gone, the other direction ends this one.
	}
	_ = to.Close()
}
