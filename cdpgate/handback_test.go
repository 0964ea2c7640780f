package cdpgate_test

import (
	"io"
	"net"
	"strings"
	"testing"

	"sallyport/cdpgate"
	"sallyport/cdpgate/frame"
	"sallyport/cdpgate/full"
	"sallyport/cdpgate/pause"
	"sallyport/internal/answer/liveinput"
	"sallyport/internal/testenv"
)

// roomy is a connection that has room whenever it is asked, as one does between the parts of a long write.
type roomy struct{ frame.Conn }

func (roomy) HasRoom(int) bool { return true }

func TestAClientThatIsSlowToReadWhatATakeOverKeptStopsNoOther(t *testing.T) {
	var paused pause.Pause
	r := newRig(t, testenv.HeadlessShell(t), "", func(c *full.Config) { c.Pause = &paused })
	ours, theirs := net.Pipe()
	go func() { _ = r.gate.Serve(t.Context(), roomy{frame.Pipe(theirs, theirs)}, cdpgate.Client{}) }()
	write := func(text string) {
		_, err := io.WriteString(ours, text)
		testenv.Check(t, err)
	}
	gates := []*full.Gate{r.gate}
	write("{")
	full.TakeOver(&paused, gates)
	write("\x00")     // Its refusal is kept,
	write(`{"id":7,`) // by the time that this is read.
	testenv.Check(t, full.HandBack(&paused, gates, func() []liveinput.Typed { return nil }, func() error { return nil }))
	_, err := ours.Read(make([]byte, 1))
	testenv.Check(t, err)

	write(`"method":"Browser.getVersion","params":{"from":"the slow one"}}` + "\x00")
	_, err = r.tap.sent.Wait(patience(t), func(sent string) bool { return strings.Contains(sent, "the slow one") })
	testenv.Check(t, err)
	r.On("").Must(t, "Browser.getVersion", nil)
	slow := frame.Pipe(ours, ours)
	for _, want := range []string{"refused", `"id":7`} {
		message, err := slow.Read()
		testenv.Check(t, err)
		testenv.Contains(t, string(message), want)
	}
}
