package cdptest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"testing"
)

// Session is the root session or a flat session on one target.
type Session struct {
	client       *Client
	ID, TargetID string
}

// Call sends a command and waits for its result. A failure reported by the other side is a *wire.Error.
func (s *Session) Call(method string, params any) (json.RawMessage, error) {
	return s.client.call(s.ID, method, params)
}

// Must is Call for a command that has to succeed.
func (s *Session) Must(t testing.TB, method string, params any) json.RawMessage {
	t.Helper()
	result, err := s.Call(method, params)
	if err != nil {
		t.Fatalf("%s: %v", method, err)
	}
	return result
}

// WaitEvent returns the parameters of this session's first event, past or
// future, that has this method and whose JSON contains each of the texts.
func (s *Session) WaitEvent(t testing.TB, method string, texts ...string) json.RawMessage {
	t.Helper()
	event, err := s.client.Wait(func(m Message) bool {
		if m.SessionID != s.ID || m.Method != method {
			return false
		}
		for _, text := range texts {
			if !bytes.Contains(m.Params, []byte(text)) {
				return false
			}
		}
		return true
	})
	if err != nil {
		t.Fatalf("waiting for %s %q: %v", method, texts, err)
	}
	return event.Params
}

// NewPage opens a blank page, with the Page domain on, and loads url in it unless that is empty.
func (c *Client) NewPage(t testing.TB, url string) *Session {
	t.Helper()
	page := c.Attach(t, Field(c.Must(t, "Target.createTarget", Params{"url": "about:blank"}), "targetId"))
	page.Must(t, "Page.enable", nil)
	page.Must(t, "Page.setLifecycleEventsEnabled", Params{"enabled": true})
	if url != "" {
		page.Navigate(t, url)
	}
	return page
}

// Attach opens a session on a target.
func (c *Client) Attach(t testing.TB, targetID string) *Session {
	t.Helper()
	attached := c.Must(t, "Target.attachToTarget", Params{"targetId": targetID, "flatten": true})
	return &Session{client: c, ID: Field(attached, "sessionId"), TargetID: targetID}
}

// Navigate loads url and waits for its load event. Lifecycle events must be on, as after NewPage.
func (s *Session) Navigate(t testing.TB, url string) {
	t.Helper()
	result := s.Must(t, "Page.navigate", Params{"url": url})
	if text := Field(result, "errorText"); text != "" {
		t.Fatalf("navigate to %s: %s", url, text)
	}
	s.WaitEvent(t, "Page.lifecycleEvent", `"load"`, Field(result, "loaderId"))
}

// TryEval runs script as if from a user's gesture, awaits it, and returns its
// value as encoding/json decodes it. An exception is an error.
func (s *Session) TryEval(script string) (any, error) {
	raw, err := s.Call("Runtime.evaluate", Params{
		"expression": script, "awaitPromise": true, "returnByValue": true, "userGesture": true,
	})
	if err != nil {
		return nil, err
	}
	var reply struct {
		Result           struct{ Value any }
		ExceptionDetails json.RawMessage
	}
	if err := json.Unmarshal(raw, &reply); err != nil {
		return nil, err
	}
	if reply.ExceptionDetails != nil {
		return nil, fmt.Errorf("the script threw: %s", reply.ExceptionDetails)
	}
	return reply.Result.Value, nil
}

// Eval is TryEval for a script that has to succeed.
func (s *Session) Eval(t testing.TB, script string) any {
	t.Helper()
	value, err := s.TryEval(script)
	if err != nil {
		t.Fatalf("evaluate %.200s: %v", script, err)
	}
	return value
}

// Field returns the string at a path of keys in a JSON object, or "".
func Field(object json.RawMessage, path ...string) string {
	for _, key := range path {
		var fields map[string]json.RawMessage
		if json.Unmarshal(object, &fields) != nil {
			return ""
		}
		object = fields[key]
	}
	var text string
	_ = json.Unmarshal(object, &text)
	return text
}
