package gather

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"sallyport/cdpgate/frame"
)

// trickle has one message ready at a time.
type trickle struct {
	frame.Conn
	messages []string
}

func (*trickle) Buffered() int         { return 0 }
func (*trickle) Write(...[]byte) error { return nil }
func (t *trickle) Read() ([]byte, error) {
	next := t.messages[0]
	t.messages = t.messages[1:]
	return []byte(next), nil
}

func TestOnlyEventsOfManyRequestsWait(t *testing.T) {
	const (
		begins, ends, data = `{"method":"Network.requestWillBeSent"}`, `{"method":"Network.loadingFinished"}`, `{"method":"Network.dataReceived"}`
		loaded, answer     = `{"method":"Page.loadEventFired"}`, `{"id":1,"result":{}}`
		never              = time.Hour
	)
	for name, c := range map[string]struct {
		requests      int
		then          []string
		command, want time.Duration // from the start of the last read
	}{
		"few requests":             {manyRequests, []string{data}, never, 0},
		"many":                     {manyRequests + 1, []string{data}, never, pause},
		"the last of many":         {manyRequests + 1, []string{ends}, never, 0},
		"another kind of event":    {manyRequests + 1, []string{loaded}, never, 0},
		"many, before a reply":     {manyRequests + 1, []string{answer, data}, never, 0},
		"a reply is due":           {manyRequests + 1, nil, -time.Millisecond, 0},
		"a reply is long overdue":  {manyRequests + 1, nil, -time.Second, pause},
		"a command ends the pause": {manyRequests + 1, nil, time.Millisecond, time.Millisecond},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				before := append(slices.Repeat([]string{begins}, c.requests), c.then...)
				browser := Events(&trickle{messages: append(slices.Clone(before), loaded)})
				for _, want := range before {
					if got, _ := browser.Read(); string(got) != want {
						t.Fatalf("read %s, want %s", got, want)
					}
				}
				defer time.AfterFunc(c.command, func() { _ = browser.Write() }).Stop()
				time.Sleep(-c.command)
				start := time.Now()
				if got, _ := browser.Read(); string(got) != loaded || time.Since(start) != c.want {
					t.Errorf("read %s after %s, want %s", got, time.Since(start), c.want)
				}
			})
		})
	}
}
