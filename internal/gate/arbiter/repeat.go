package arbiter

import (
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"sallyport/internal/text/weburl"
	"sallyport/policy"
)

const (
	maxRepeats = 256 // that are expected at once
	maxHops    = 20  // of one write, as in Chromium
)

// repeats are the writes that a site has asked for again, by a 307 or 308 on its own host or by a challenge.
type repeats struct {
	mu       sync.Mutex
	expected []repeat
}

type repeat struct {
	fingerprint string
	grounds     Grounds
	rule        string
	secret      *approvedSecret
	hops        int
	until       time.Time
}

// sameServer is true for another https port of a host, too. Plain http is read on the way, and each port of this machine is another program.
func sameServer(from, to *url.URL) bool {
	return to.Hostname() == from.Hostname() && (to.Scheme == "https" && !policy.OnLoopback(to.Hostname()) || policy.Entry(to) == policy.Entry(from))
}

// expectRepeat lets an approved write leave once more if its answer asks for that.
func (a *Arbiter) expectRepeat(r *outgoing, d policy.Decision) {
	if r.write == nil || !r.Answered() {
		return
	}
	r.OnAnswer(func(res *http.Response) {
		if res == nil || r.hops == maxHops {
			return
		}
		to := r.URL
		switch res.StatusCode {
		case http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
			var err error
			if to, err = weburl.Resolve(r.URL, res.Header.Get("Location")); err != nil || !sameServer(r.URL, to) {
				return
			}
		case http.StatusUnauthorized:
			if res.Header.Get("Www-Authenticate") == "" {
				return
			}
		default:
			return
		}
		next := repeat{r.write.FingerprintAt(to), r.Grounds, d.Rule, r.secret, r.hops + 1, time.Now().Add(a.config.Policy.Commits.Timeout)}
		a.repeats.mu.Lock()
		defer a.repeats.mu.Unlock()
		a.repeats.expected = append(a.repeats.expected[max(0, len(a.repeats.expected)+1-maxRepeats):], next)
	})
}

func (all *repeats) any() bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	return len(all.expected) > 0
}

// spend finds a write that is expected again, once. An ask rule on its new address wants a question of its own.
func (all *repeats) spend(w *write) (_ repeat, found bool) {
	fingerprint, asked := w.Fingerprint(), w.judged
	ownQuestion := asked.Verdict == policy.Ask && asked.Rule != ""
	all.mu.Lock()
	defer all.mu.Unlock()
	all.expected = slices.DeleteFunc(all.expected, func(e repeat) bool { return time.Now().After(e.until) })
	i := slices.IndexFunc(all.expected, func(e repeat) bool { return e.fingerprint == fingerprint && (!ownQuestion || asked.Rule == e.rule) })
	if i < 0 {
		return repeat{}, false
	}
	e := all.expected[i]
	all.expected = slices.Delete(all.expected, i, i+1)
	return e, true
}
