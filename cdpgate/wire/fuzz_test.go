package wire

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// plainly decodes by the standard library, keeping numbers as written.
func plainly(t *testing.T, raw []byte) (members map[string]any) {
	t.Helper()
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	if err := decoder.Decode(&members); err != nil || !json.Valid(raw) {
		t.Fatalf("%q is no JSON object: %v", raw, err)
	}
	return members
}

type lastWrite struct{ message []byte }

func (*lastWrite) Read() ([]byte, error)            { return nil, ErrClosed }
func (*lastWrite) Close() error                     { return nil }
func (w *lastWrite) Write(messages ...[]byte) error { w.message = messages[0]; return nil }

// FuzzParseCommand checks that the browser is sent the command that the client wrote and the gate judged.
func FuzzParseCommand(f *testing.F) {
	for _, seed := range []string{
		`{"id":1,"method":"Page.navigate","sessionId":"A","params":{"url":"https://a.test/","n":[1e2,null]}}`,
		`{"id":-1,"method":"A\u002eb","params":null}`, `{"id":1,"method":"a","Method":"b"}`, `{"id":1,"method":"a","params":{"u":1,"\u0075":2}}`,
		`{"id":1,"method":"a","params":{"t":"\ud800\u0000"}}`, `{"id":2147483648,"method":"a"}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		cmd, err := ParseCommand(raw)
		if err != nil {
			if cmd.Method != "" || cmd.Params != nil {
				t.Fatalf("a refused command has content: %+v", cmd)
			}
			plainly(t, Failed(cmd.ID, cmd.Session, SessionGone))
			return
		}
		var browser lastWrite
		NewLink(&browser).Send(cmd.Session, cmd.Method, cmd.Params, nil)
		wrote, sent := plainly(t, raw), plainly(t, browser.message)
		if wrote["params"] == nil {
			wrote["params"] = map[string]any{}
		}
		if cmd.Session == "" && (wrote["sessionId"] == nil || wrote["sessionId"] == "") {
			delete(wrote, "sessionId")
		}
		wrote["id"] = sent["id"]
		if !reflect.DeepEqual(wrote, sent) || sent["method"] != cmd.Method || bytes.IndexByte(browser.message, 0) >= 0 {
			t.Fatalf("%q is sent as %q", raw, browser.message)
		}
		edited, err := Edit(cmd.Params, Object{"url": "x"})
		wrote["params"].(map[string]any)["url"] = "x"
		if err != nil || !reflect.DeepEqual(plainly(t, edited), wrote["params"]) {
			t.Fatalf("%q is edited to %q, %v", cmd.Params, edited, err)
		}
	})
}

// FuzzPeek checks that no payload, which a page chooses, can change a message's address.
func FuzzPeek(f *testing.F) {
	f.Add([]byte(`{"a":1,"sessionId":"B"}`), int32(firstID), int32(7), false, true, true)
	f.Add([]byte(`{"text":",\"sessionId\":\"B\"}"}`), int32(1), int32(-2147483648), true, false, false)
	f.Add([]byte(`{"id":1,"sessionId":"A"}`), int32(0), int32(0), false, true, false)
	f.Fuzz(func(t *testing.T, payload []byte, id, clientID int32, isEvent, inSession, isRoot bool) {
		if m, err := Peek(slices.Clone(payload)); err == nil { // Whatever a broken browser sends.
			_ = m.Failure()
			m.Readdress(int64(clientID), m.Session)
		}
		var object map[string]Value
		if Decode(payload, &object) != nil || object == nil {
			return
		}
		session, root := "", "R"
		if inSession {
			session = "A1"
		}
		if isRoot {
			root = session
		}
		build := func(id int32, session string) []byte {
			if isEvent {
				return Event("A.b", session, Value(payload))
			}
			return Reply(int64(id), session, Value(payload))
		}
		m, err := Peek(build(id, session))
		if err != nil || m.Session != session || isEvent != (m.Method == "A.b") || !isEvent && m.ID != int64(id) || m.Failure() != nil {
			t.Fatalf("%q is read as %+v, %v", m.Raw, m, err)
		}
		if got, want := m.Readdress(int64(clientID), root), build(clientID, strings.TrimPrefix(session, root)); !bytes.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}
