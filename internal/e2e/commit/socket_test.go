package commit

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/coder/websocket"

	"sallyport/internal/testenv"
)

// socketOrigin notes the messages that arrive, and echoes them.
type socketOrigin struct {
	mu       sync.Mutex
	messages []string
	conn     *websocket.Conn
}

func (o *socketOrigin) serve(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Upgrade") == "" {
		return
	}
	conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{CompressionMode: websocket.CompressionContextTakeover})
	if err != nil {
		return
	}
	defer func() { _ = conn.CloseNow() }()
	conn.SetReadLimit(-1)
	o.mu.Lock()
	o.conn = conn
	o.mu.Unlock()
	for {
		kind, message, err := conn.Read(context.Background())
		if err != nil {
			return
		}
		o.mu.Lock()
		o.messages = append(o.messages, string(message))
		o.mu.Unlock()
		_ = conn.Write(context.Background(), kind, message) // The next read fails too.
	}
}

func (o *socketOrigin) all() []string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Clone(o.messages)
}

func (o *socketOrigin) want(t *testing.T, messages ...string) {
	t.Helper()
	testenv.Eventually(t, "the messages", func() bool { return len(o.all()) >= len(messages) })
	if got := o.all(); !slices.Equal(got, messages) {
		t.Errorf("arrived: %.80q, want %.80q", got, messages)
	}
}

// openSocket loads a page whose button sends on an open socket.
func (d *fixture) openSocket(t *testing.T, path, onClick string) (*visit, *socketOrigin) {
	o := &socketOrigin{}
	v := d.open(t, page{write: o.serve, body: `<button id=go>Send</button><script>
		const socket = new WebSocket('{write}` + path + `'), heard = []
		opened = new Promise(r => socket.onopen = () => r()), shut = new Promise(r => socket.onclose = e => r(e.code))
		socket.onmessage = e => heard.push(e.data)
		go.onclick = () => { ` + onClick + ` }</script>`})
	v.eval("opened")
	return v, o
}

func TestEachMessageOnASocketIsAWrite(t *testing.T) {
	t.Parallel()
	const typing, order = `{"type":"typing"}`, `{"type":"order","total":9999}`
	d := guardedFixture(t, testenv.HeadlessShell(t), waiting+`actions:
  - {name: typing, verdict: allow, request: {host: app.test, method: MESSAGE, path: /write/*, fields: {type: typing}}}
  - {name: whole, verdict: allow, request: {host: app.test, method: MESSAGE, path: /write/*/whole}}
`)
	sends := `socket.send('` + typing + `'); socket.send('` + order + `'); socket.send('` + typing + `')`
	t.Run("held in order, while pings and arrivals flow", func(t *testing.T) {
		v, o := d.openSocket(t, "", sends)
		done := v.start(click)
		q := v.question(request)
		wantHas(t, q, `After \"Send\"`, `"MESSAGE"`, `"9999"`)
		o.want(t, typing)
		ctx, cancel := context.WithTimeout(t.Context(), testenv.Patience)
		defer cancel()
		if err := o.conn.Ping(ctx); err != nil {
			t.Errorf("a ping: %v", err)
		}
		testenv.Eventually(t, "the echo", func() bool { return v.look("heard.length") == 1.0 })
		v.operator.Approve(q.ID)
		v.wantSuccess(done)
		o.want(t, typing, order, typing)
	})
	t.Run("a decline closes the socket", func(t *testing.T) {
		v, o := d.openSocket(t, "", sends)
		done := v.start(click)
		v.operator.Decline(v.question(request).ID)
		v.wantRefusal(done, "declined")
		if code := v.eval("shut"); code != 1008.0 {
			t.Errorf("it closed with %v", code)
		}
		o.want(t, typing)
	})
	for _, path := range []string{"", "/whole"} {
		t.Run("either end closes cleanly"+path, func(t *testing.T) {
			v, _ := d.openSocket(t, path, "")
			if code := v.eval("socket.close(4001), shut"); code != 4001.0 {
				t.Errorf("the page's close ended with %v", code)
			}
			v, o := d.openSocket(t, path, "")
			v.eval(`socket.send('` + typing + `')`)
			o.want(t, typing)
			testenv.Check(t, o.conn.Close(4002, ""))
			if code := v.eval("shut"); code != 4002.0 {
				t.Errorf("the origin's close ended with %v", code)
			}
		})
	}
	t.Run("long, empty and equal messages", func(t *testing.T) {
		v, o := d.openSocket(t, "", `socket.send('é'.repeat(400000)); socket.send(''); socket.send('a'); socket.send('a'); socket.send(new Uint8Array(65537))`)
		done := v.start(click)
		want := []string{strings.Repeat("é", 400000), "", "a", "a", strings.Repeat("\x00", 65537)}
		for held := 0; held < len(want); {
			held += len(v.approveNext().Held)
		}
		v.wantSuccess(done)
		o.want(t, want...)
	})
	t.Run("on a socket that passes unjudged, the press asks", func(t *testing.T) {
		v, o := d.openSocket(t, "/whole", sends)
		done := v.start(click)
		q := v.question(press)
		o.want(t)
		v.operator.Approve(q.ID)
		v.wantSuccess(done)
		o.want(t, typing, order, typing)
		if report := v.operator.Report(q.Run); !testenv.HasAll(report, "passed unjudged", v.id+"/whole", "type=order -> sent on its WebSocket") {
			t.Errorf("the report: %s", report)
		}
	})
}
