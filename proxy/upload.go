package proxy

import (
	"io"
	"sync"
	"time"

	"sallyport/proxy/internal/message"
)

// watchedUpload starts the wait for an answer afresh whenever the origin takes more of a request's body.
type watchedUpload struct {
	body  io.Reader
	limit time.Duration

	mu    sync.Mutex
	timer *time.Timer // nil once stopped: HTTP/2 may read on after the answer
}

func watchUpload(r *message.Request, limit time.Duration, late func()) *watchedUpload {
	w := &watchedUpload{body: r.Body, limit: limit, timer: time.AfterFunc(limit, late)}
	r.Body = w
	return w
}

func (w *watchedUpload) Read(p []byte) (int, error) {
	n, err := w.body.Read(p)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.timer != nil {
		w.timer.Reset(w.limit)
	}
	return n, err
}

func (w *watchedUpload) stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.timer.Stop()
	w.timer = nil
}
