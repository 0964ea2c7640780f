package endpoint

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os/user"
	"runtime"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"golang.org/x/sys/unix"

	"sallyport/cdpgate"
	"sallyport/cdpgate/browserinfo"
	"sallyport/cdpgate/frame"
	"sallyport/internal/testenv"
)

// The namespace has ::1 even where the machine's own loopback has not.
func TestMain(m *testing.M) { testenv.Main(m) }

const (
	token  = "0123456789abcdef"
	nobody = 65534
)

// mirror is a browser that tells each client what it was admitted as.
type mirror struct{}

func (mirror) Offer(context.Context) (browserinfo.Version, string, error) {
	return browserinfo.Version{Product: "Chrome/1"}, "ID", nil
}

func (mirror) Targets(context.Context) ([]browserinfo.Target, error) { return nil, nil }

func (m mirror) Join(_ context.Context, id string) (Browser, func(), error) {
	if id != "ID" && id != "" {
		return nil, nil, ErrUnknown
	}
	return m, func() {}, nil
}

func (mirror) Serve(_ context.Context, conn frame.Conn, c cdpgate.Client) error {
	defer func() { _ = conn.Close() }()
	return conn.Write(fmt.Appendf(nil, "files=%t page=%s", c.LocalFiles, c.TargetID))
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func serve(t *testing.T, address string, a Admission) string {
	l, err := net.Listen("tcp", address)
	if err != nil {
		t.Skip("cannot listen:", err)
	}
	t.Cleanup((&Endpoint{Admission: a, Default: mirror{}, Named: map[string]Source{"docs": mirror{}}}).Listen(l))
	return l.Addr().String()
}

// dialAs connects with a socket that belongs to uid, or to us if that is negative.
func dialAs(t *testing.T, uid int, address string) net.Conn {
	t.Helper()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if uid >= 0 {
		own, _ := unix.SetfsuidRetUid(uid) // A socket belongs to its thread's file-system uid.
		defer func() { _ = unix.Setfsuid(own) }()
		if now, _ := unix.SetfsuidRetUid(uid); now != uid {
			t.Skip("only root can act as another user")
		}
	}
	conn, err := net.Dial("tcp", address)
	check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func ask(t *testing.T, conn net.Conn, path, header string) (int, string) {
	t.Helper()
	if !strings.HasPrefix(header, "Host:") {
		header = "Host: localhost:1\n" + header
	}
	_, err := fmt.Fprintf(conn, "GET %s HTTP/1.1\n%s\n\n", path, strings.TrimSpace(header))
	check(t, err)
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	check(t, err)
	body, err := io.ReadAll(response.Body)
	check(t, err)
	return response.StatusCode, response.Header.Get("Sallyport-Reason") + " " + string(body)
}

type exchange struct {
	path, header string
	status       int
	text         string
}

func (e exchange) try(t *testing.T, conn net.Conn) {
	t.Helper()
	if status, text := ask(t, conn, e.path, e.header); status != e.status || !strings.Contains(text, e.text) {
		t.Errorf("%+v: got %d %s", e, status, text)
	}
}

func TestHostOriginAndRoutes(t *testing.T) {
	address := serve(t, "127.0.0.1:0", Admission{Token: token})
	for _, e := range []exchange{
		{"/json/version", "", 200, `"ws://localhost:1/devtools/browser/ID"`},
		{"/json/version/", "Host: [::1]:9", 200, `"ws://[::1]:9/devtools/browser/ID"`},
		{"/p/docs/json/version", "Host: 127.0.0.1", 200, `"ws://127.0.0.1/p/docs/devtools/browser/ID"`},
		{"/json/list", "", 200, "[]"},
		{"/json/version", "Host: evil.test:9222", 403, "not_admitted"},
		{"/json/version", "Host: localhost.evil.test", 403, "not_admitted"},
		{"/json/version", "Host: 127.0.0.1.evil.test", 403, "not_admitted"},
		{"/json/version", "Host: gate.test\nAuthorization: Bearer " + token, 200, "ws://gate.test/devtools"},
		{"/json/version", "Origin: https://evil.test", 403, "not_admitted"},
		{"/json/version", "Sec-Fetch-Site: cross-site", 403, "not_admitted"},
		{"/" + token + "/devtools/browser/ID", "Origin: null\nUpgrade: websocket", 403, "not_admitted"},
		{"/devtools/browser/ID", "", 426, "bad_request"},
		{"/devtools/browser/other", "Upgrade: websocket", 404, "/json/version"},
		{"/p/other/json/version", "", 404, "/p/docs/"},
		{"/json/new", "", 404, "bad_request"},
	} {
		e.try(t, dialAs(t, -1, address))
	}
}

func TestAnotherUserNeedsAToken(t *testing.T) {
	for _, listen := range []string{"127.0.0.1:0", "[::1]:0"} {
		t.Run(listen, func(t *testing.T) {
			address := serve(t, listen, Admission{Token: token, Groups: []string{"54321"}, Fix: "Ask for the token."})
			exchange{"/json/version", "", 200, "Chrome/1"}.try(t, dialAs(t, -1, address))
			for _, e := range []exchange{
				{"/json/version", "", 403, "User 65534 is not admitted, and sent no valid token. Ask for the token."},
				{"/devtools/browser/ID", "Upgrade: websocket", 403, "not_admitted"},
				{"/json/version", "Authorization: Bearer " + token[1:], 403, "not_admitted"},
				{"/" + token + "0/json/version", "", 403, "not_admitted"},
				{"/json/version", "Authorization: bearer " + token, 200, "localhost:1/devtools"},
				{"/" + token + "/json/version", "", 200, token + "/devtools"},
				{"/p/docs/" + token + "/json/version", "", 200, token + "/p/docs/devtools"},
			} {
				e.try(t, dialAs(t, nobody, address))
			}
		})
	}
}

func TestNoTokenIsNotAnEmptyToken(t *testing.T) {
	address := serve(t, "127.0.0.1:0", Admission{})
	exchange{"//json/version", "Authorization: Bearer ", 403, "not_admitted"}.try(t, dialAs(t, nobody, address))
}

func TestGroupAdmits(t *testing.T) {
	account, err := user.LookupId(fmt.Sprint(nobody))
	if err != nil {
		t.Skip(err)
	}
	address := serve(t, "127.0.0.1:0", Admission{Groups: []string{account.Gid}})
	exchange{"/json/version", "", 200, "Chrome/1"}.try(t, dialAs(t, nobody, address))
	exchange{"/json/version", "", 403, "not_admitted"}.try(t, dialAs(t, 54321, address))
}

func TestRemotePeerNeedsAToken(t *testing.T) {
	front := &Endpoint{Admission: Admission{Token: token}, Default: mirror{}}
	for path, want := range map[string]int{"/json/version": 403, "/" + token + "/json/version": 200} {
		answer := httptest.NewRecorder()
		front.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "http://192.0.2.2"+path, nil))
		if answer.Code != want {
			t.Errorf("%s: %d, want %d", path, answer.Code, want)
		}
	}
}

func TestOnlyOurUserMayNameLocalFiles(t *testing.T) {
	address := serve(t, "127.0.0.1:0", Admission{Token: token})
	for _, c := range []struct {
		uid  int
		want string
	}{{-1, "files=true page=P"}, {nobody, "files=false page=P"}} {
		conn := dialAs(t, c.uid, address)
		transport := &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return conn, nil }}
		socket, _, err := websocket.Dial(t.Context(), "ws://"+address+"/"+token+"/devtools/page/P", &websocket.DialOptions{HTTPClient: &http.Client{Transport: transport}})
		check(t, err)
		if _, got, err := socket.Read(t.Context()); string(got) != c.want {
			t.Errorf("uid %d: %q, %v", c.uid, got, err)
		}
		_ = socket.CloseNow()
	}
}

// The kernel reports a closed socket as root's.
func TestClosedPeerHasNoUser(t *testing.T) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer func() { _ = l.Close() }()
	client := dialAs(t, -1, l.Addr().String())
	server, err := l.Accept()
	check(t, err)
	defer func() { _ = server.Close() }()
	peer, local := server.RemoteAddr().(*net.TCPAddr).AddrPort(), server.LocalAddr().(*net.TCPAddr).AddrPort()
	if socket, err := (*Namespace)(nil).findPeer(peer, local); err != nil || int(socket.uid) != unix.Geteuid() {
		t.Fatalf("open: uid %d, %v", socket.uid, err)
	}
	check(t, client.Close())
	if socket, err := (*Namespace)(nil).findPeer(peer, local); err == nil {
		t.Errorf("closed: uid %d", socket.uid)
	}
}
