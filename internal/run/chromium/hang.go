package chromium

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"
)

// Silence is counted in ticks and not by the clock, so that time for which we ourselves were stopped is not held against the browser.
const (
	hangTick  = time.Second
	pingAfter = 5
	hungAfter = 30 //limit:browser-silence
)

var errHung = fmt.Errorf("the browser did not answer for %s, so it was ended", hungAfter*hangTick)

// readCount counts the starts and ends of reads from the browser, so it is odd while one waits.
// While none does, as when a client is slow to take its messages, the silence is ours.
type readCount struct{ atomic.Uint64 }

// KillIfHung ends the browser once it has sent nothing for 30 s, though ping asked it something. Err then says so.
// It returns when the browser is gone. ping is called on a goroutine of its own, with a context that ends then.
func (b *Browser) KillIfHung(ping func(context.Context)) {
	if b.pipe.readCount.awaitHang(b.done, ping) {
		b.hung.Store(true)
		b.Kill()
	}
}

// awaitHang returns false if done closes first.
func (p *readCount) awaitHang(done <-chan struct{}, ping func(context.Context)) bool {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	ticker := time.NewTicker(hangTick)
	defer ticker.Stop()
	for last, silent := uint64(0), 0; silent < hungAfter; {
		select {
		case <-done:
			return false
		case <-ticker.C:
		}
		if now := p.Load(); now != last || now%2 == 0 {
			last, silent = now, 0
		} else if silent++; silent == pingAfter {
			go ping(ctx)
		}
	}
	return true
}
