// Package heldwrites keeps held writes from using up Chromium's connections to an HTTP/1 origin, which would freeze the site.
// While an origin has too many, new connections to it speak HTTP/2 with the gate, and a further write is sent back, undecided,
// to come again on one of them.
package heldwrites

import "sync"

// Max leaves two of Chromium's six connections for reads.
const Max = 4

// Counts holds how many writes each host has that may be held. The zero value is ready.
type Counts struct {
	mu     sync.Mutex
	byHost map[string]*atHost
}

type atHost struct {
	held        int
	misdirected bool // Chromium repeats a request after one 421, and not after a second.
}

// Crowded implements [sallyport/proxy/hook.HeldWrites].
func (all *Counts) Crowded(host string) bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	return all.byHost[host] != nil && all.byHost[host].held >= Max
}

// Enter implements [sallyport/proxy/hook.HeldWrites].
func (all *Counts) Enter(host string, reused bool) (leave func()) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.byHost == nil {
		all.byHost = map[string]*atHost{}
	}
	if all.byHost[host] == nil {
		all.byHost[host] = &atHost{}
	}
	c := all.byHost[host]
	if c.held >= Max && (reused || !c.misdirected) {
		c.misdirected = c.misdirected || !reused
		return nil
	}
	c.held++
	return func() {
		all.mu.Lock()
		defer all.mu.Unlock()
		if c.held--; c.held == 0 {
			delete(all.byHost, host)
		}
	}
}
