package wire

import (
	"encoding/json"
	"io"
	"net"
	"os"
	"reflect"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	_ "sallyport/internal/testenv/seeded"

	"sallyport/cdpgate/frame"
	"sallyport/cdpgate/frame/room"
)

func TestParseCommandRefusesWhatChromiumCouldReadDifferently(t *testing.T) {
	for raw, ok := range map[string]bool{
		`{"id":0,"method":"A.b"}`:                                true,
		`{"id":-1,"method":"A.b","params":null,"sessionId":""}`:  true,
		`{"id":1,"method":"A.b","params":{"text":"\ud83d"}}`:     true,
		`{"id":1,"method":"A.b","params":{"a":{"b":1,"b":2}}}`:   false,
		`{"id":1,"method":"A.b","Method":"C.d"}`:                 false,
		`{"id":4294967297,"method":"A.b"}`:                       false,
		`{"id":1.5,"method":"A.b"}`:                              false,
		`{"method":"A.b"}`:                                       false,
		`{"id":1}`:                                               false,
		`{"id":1,"method":"A.b"/**/}`:                            false,
		`{"id":1,"method":"A.b"}{"id":2,"method":"C.d"}`:         false,
		"{\"id\":1,\"method\":\"A.b\",\"params\":{\"\xc1\":1}}":  false,
		"{\"id\":1,\"method\":\"A.b\",\"params\":{\"a\x00\":1}}": false,
	} {
		if _, err := ParseCommand([]byte(raw)); (err == nil) != ok {
			t.Errorf("%q: %v", raw, err)
		}
	}
}

func TestPageTextCannotChangeAMessagesAddress(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.String().Draw(t, "text") + rapid.SampledFrom([]string{"", `","sessionId":"B`, `"}`, `\`}).Draw(t, "tail")
		session := rapid.SampledFrom([]string{"", "ROOT", "CHILD"}).Draw(t, "session")
		id := int64(rapid.Int32().Draw(t, "id"))
		m, err := Peek(Reply(firstID, session, Object{"sessionId": text}))
		if err != nil || m.ID != firstID || m.Session != session {
			t.Fatalf("read %+v, %v", m, err)
		}
		want := map[string]any{"id": float64(id), "result": map[string]any{"sessionId": text}}
		if session == "CHILD" {
			want["sessionId"] = session
		}
		var got map[string]any
		if err := json.Unmarshal(m.Readdress(id, "ROOT"), &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %v, %v; want %v", got, err, want)
		}
	})
}

func TestRepliesToAClientThatReadsLateKeepTheirOrderAndDoNotWait(t *testing.T) {
	theirs, ours, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	conn := room.Pipe(ours, ours)
	outbox := NewOutbox(conn, time.Hour)
	outbox.Direct = conn.(frame.Prompt)
	client := frame.Pipe(theirs, theirs)
	defer func() { _ = client.Close() }()
	message := func(i int64) []byte {
		if i%1000 == 999 {
			return Event("Page.loadEventFired", "", i)
		}
		return Reply(i, "", make([]byte, i%3500))
	}
	outbox.Put(message(0))
	if _, err := client.Read(); err != nil { // Nothing runs yet, so Put has written it.
		t.Fatal(err)
	}
	go outbox.Run()
	defer outbox.End()
	const count = 3000 // Many times what the pipe holds.
	for i := range int64(count) {
		outbox.Put(message(i))
	}
	for i := range int64(count) {
		if got, err := client.Read(); err != nil || string(got) != string(message(i)) {
			t.Fatalf("message %d is %.30s, %v", i, got, err)
		}
	}
}

// falseRoom is a client that fills its pipe just after the look at it.
type falseRoom struct{}

func (falseRoom) HasRoom(int) bool { return true }

func TestAClientThatStallsADirectReplyIsReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ours, _ := net.Pipe()
		outbox := NewOutbox(frame.Pipe(ours, ours), time.Minute)
		outbox.Direct = falseRoom{}
		outbox.Put(Reply(1, "", Object{}))
		if !outbox.Run() {
			t.Error("the stall was not reported")
		}
	})
}

func TestAStalledClientStopsTheQueueAndIsDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ours, theirs := net.Pipe()
		outbox := NewOutbox(frame.Pipe(ours, ours), time.Minute)
		stalled, accepted := make(chan bool), make(chan int, 20)
		go func() { stalled <- outbox.Run() }()
		go func() {
			for i := range cap(accepted) {
				outbox.Put(Encode(make([]byte, 750_000))) // 1 MB of base64
				accepted <- i
			}
		}()
		synctest.Wait()
		if len(accepted) != 9 {
			t.Errorf("%d MB were queued for a client that reads nothing", len(accepted))
		}
		time.Sleep(59 * time.Second)
		if _, err := io.CopyN(io.Discard, theirs, 2_500_000); err != nil {
			t.Fatalf("a slow client was dropped: %v", err)
		}
		synctest.Wait()
		if len(accepted) != 11 {
			t.Errorf("after 2 MB were read, %d MB had been queued", len(accepted))
		}
		if !<-stalled {
			t.Error("the stall was not reported")
		}
	})
}
