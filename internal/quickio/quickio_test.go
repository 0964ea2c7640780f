package quickio

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"syscall"
	"testing"
	"time"

	"sallyport/internal/testenv"
)

func pair(t *testing.T) (near, far net.Conn) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	testenv.Check(t, err)
	defer func() { _ = l.Close() }()
	near, err = net.Dial("tcp", l.Addr().String())
	testenv.Check(t, err)
	far, err = Listener(l).Accept()
	testenv.Check(t, err)
	t.Cleanup(func() { _, _ = near.Close(), far.Close() })
	if _, quick := far.(conn); !quick {
		t.Fatal("the connection was not wrapped")
	}
	return Conn(near), far
}

// carries sends more than any buffer holds, in pieces of all sizes at both ends.
func carries(t *testing.T, w io.Writer, r io.Reader) {
	sent := make([]byte, 16<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(sent)
	size := func(random *rand.Rand, left int) int { return min(left, random.IntN(1<<random.IntN(20))) }
	go func() {
		for random, rest := rand.New(rand.NewPCG(1, 1)), sent; len(rest) > 0; {
			n, err := w.Write(rest[:size(random, len(rest))])
			if rest = rest[n:]; err != nil {
				t.Error(err)
				return
			}
		}
	}()
	got := make([]byte, len(sent))
	for random, rest := rand.New(rand.NewPCG(2, 2)), got; len(rest) > 0; {
		n, err := r.Read(rest[:size(random, len(rest))])
		testenv.Check(t, err)
		rest = rest[n:]
	}
	if !bytes.Equal(got, sent) {
		t.Error("the bytes changed on the way")
	}
}

func TestBytesArriveWholeAndInOrder(t *testing.T) {
	near, far := pair(t)
	t.Run("socket", func(t *testing.T) { carries(t, near, far) })
	t.Run("pipe", func(t *testing.T) {
		r, w, err := os.Pipe()
		testenv.Check(t, err)
		defer func() { _, _ = r.Close(), w.Close() }()
		carries(t, Pipe(w), Pipe(r))
	})
}

func TestFailuresLookAsUsual(t *testing.T) {
	for name, c := range map[string]struct {
		cause func(near, far net.Conn)
		want  error
	}{
		"end":      {func(_, far net.Conn) { _ = far.Close() }, io.EOF},
		"closed":   {func(near, _ net.Conn) { _ = near.Close() }, net.ErrClosed},
		"deadline": {func(near, _ net.Conn) { _ = near.SetReadDeadline(time.Now()) }, os.ErrDeadlineExceeded},
		"reset":    {func(_, far net.Conn) { _, _ = far.(conn).Conn.(*net.TCPConn).SetLinger(0), far.Close() }, syscall.ECONNRESET},
	} {
		near, far := pair(t)
		go c.cause(near, far)
		if _, err := near.Read(make([]byte, 1)); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

func TestAFileThatCouldBlockIsLeftAsItIs(t *testing.T) {
	r, w, err := os.Pipe()
	testenv.Check(t, err)
	defer func() { _, _ = r.Close(), w.Close() }()
	testenv.Check(t, syscall.SetNonblock(int(r.Fd()), false))
	if Pipe(r) != r || Received(w) != w {
		t.Error("a call on it could stop the scheduler")
	}
}
