package proxy

import (
	"context"
	"net/http"
	"sync"
	"time"
)

// answerGrace is how long the site has to answer a write that its browser has left. Pages do that at each
// navigation, and agents as they close the browser; without the answer nobody could say what became of the write.
const answerGrace = 3 * time.Second //limit:last-answer

// outlastBrowser gives a write that is being let out a context that outlasts the browser's until the site answers.
// Close and Restrict still cut it at once. The caller must call done.
func (g *Gate) outlastBrowser(browser context.Context, req *Request) (_ context.Context, done func()) {
	if browser.Err() != nil { // Nothing is begun on behalf of a page that has given up.
		return browser, func() {}
	}
	tracked, forget, refused := g.trackRequest(context.WithoutCancel(browser), req)
	if refused != nil { // Restrict has just cut it.
		return browser, func() {}
	}
	ctx, cancel := context.WithCancel(tracked)
	answered := make(chan struct{})
	g.unanswered.Store(answered, nil)
	settle := sync.OnceFunc(func() {
		g.unanswered.Delete(answered)
		close(answered)
	})
	req.OnAnswer(func(*http.Response) { settle() })
	stop := context.AfterFunc(browser, func() {
		defer cancel()
		select {
		case <-answered:
		case <-g.ctx.Done():
		case <-time.After(answerGrace):
		}
	})
	return ctx, func() {
		stop()
		settle()
		cancel()
		forget()
	}
}

// AwaitAnswers gives the writes that are under way a few seconds to be answered. It comes before an orderly Close.
func (g *Gate) AwaitAnswers() {
	late := time.After(answerGrace)
	for answered := range g.unanswered.Range {
		select {
		case <-answered.(chan struct{}):
		case <-late:
			return
		}
	}
}
