package tunnel

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"

	"sallyport/policy"
)

const tlsHandshake = 0x16 // a ClientHello's first byte

// accessDenied is a fatal TLS alert.
var accessDenied = []byte{21, 3, 3, 0, 2, 2, 49}

var errNoName = errors.New("no server name")

// readHello returns the name in a ClientHello, and the bytes that it read to find it.
func readHello(from io.Reader) (name string, read []byte, err error) {
	var seen bytes.Buffer
	err = tls.Server(readOnlyConn{from: io.TeeReader(from, &seen)}, &tls.Config{
		GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
			name = hello.ServerName
			return nil, errNoName // It ends the handshake, and counts only if that is so.
		},
	}).Handshake()
	if name != "" {
		err = nil
	}
	return name, seen.Bytes(), err
}

// readRequest returns the head of an HTTP request, the bytes that it read to find it, and those of them that follow the head.
func readRequest(from io.Reader) (request *http.Request, read, after []byte, err error) {
	var seen bytes.Buffer
	in := bufio.NewReader(io.TeeReader(from, &seen))
	line, err := in.ReadString('\n')
	if err != nil {
		return nil, seen.Bytes(), nil, err
	}
	// Only the host matters here, and net/http refuses a path such as /sale/50%-off.
	rest := bufio.NewReader(io.MultiReader(strings.NewReader(strings.ReplaceAll(line, "%", "%25")), in))
	request, err = http.ReadRequest(rest)
	return request, seen.Bytes(), seen.Bytes()[max(0, seen.Len()-in.Buffered()-rest.Buffered()):], err
}

// readOnlyConn lets crypto/tls read a handshake and answer nothing. A failed handshake calls no other method.
type readOnlyConn struct {
	net.Conn
	from io.Reader
}

func (o readOnlyConn) Read(p []byte) (int, error) { return o.from.Read(p) }
func (readOnlyConn) Write([]byte) (int, error)    { return 0, io.ErrClosedPipe }

func sameName(a, b string) bool {
	first, errA := policy.NormalHost(a)
	second, errB := policy.NormalHost(b)
	return errA == nil && errB == nil && first == second
}
