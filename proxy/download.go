package proxy

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"sallyport/internal/text/weburl"
	"sallyport/policy"
)

const maxRedirects = 4096 // recent ones, and as many older ones

// redirects remembers where the hosts of allow.downloads have sent navigations, directly or by way of other hosts.
// An entry outlasts its request, since the browser may cache the redirect, or resume the download.
type redirects struct {
	mu            sync.Mutex
	recent, older map[[sha256.Size]byte]*url.URL // the origin of the listed host
}

var escaped = regexp.MustCompile(`%[0-9A-Fa-f]{2}`)

// redirectKey is the same for an address as a site writes it and as the browser then requests it.
func redirectKey(u *url.URL) [sha256.Size]byte {
	query := escaped.ReplaceAllStringFunc(u.RawQuery, func(escape string) string {
		char, _ := hex.DecodeString(escape[1:])
		return string(char)
	})
	// The scheme is left out, since the gate may send http on to https.
	return sha256.Sum256(fmt.Appendf(nil, "%q %q %q", u.Host, cmp.Or(u.Path, "/"), query))
}

func (all *redirects) note(to, source *url.URL) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.recent == nil || len(all.recent) >= maxRedirects {
		all.recent, all.older = map[[sha256.Size]byte]*url.URL{}, all.recent
	}
	all.recent[redirectKey(to)] = &url.URL{Scheme: source.Scheme, Host: source.Host}
}

func (all *redirects) sourceOf(u *url.URL) *url.URL {
	key := redirectKey(u)
	all.mu.Lock()
	defer all.mu.Unlock()
	return cmp.Or(all.recent[key], all.older[key])
}

// DownloadSource returns the origin in allow.downloads whose redirect has led to an address, or "".
func (g *Gate) DownloadSource(address string) string {
	if u, err := weburl.Parse(address); err == nil {
		if source := g.redirects.sourceOf(u); source != nil {
			return source.String()
		}
	}
	return ""
}

// mayDownload is true for a request whose answer the browser could save.
func (g *Gate) mayDownload(req *Request) bool {
	return len(g.policy.Allow.Downloads) > 0 && policy.Navigates(req.Header)
}

// traceDownload comes before a request's decision.
func (g *Gate) traceDownload(req *Request) {
	if !g.mayDownload(req) {
		return
	}
	req.DownloadFrom = cmp.Or(g.redirects.sourceOf(req.URL), req.URL)
	if g.judgePage(req.URL).Verdict != policy.Allow { // On a 304 the browser would show what it has cached.
		dropConditions(req.Header)
	}
}

// judgePage goes by a later policy too, under which the request may have passed only as a download.
func (g *Gate) judgePage(u *url.URL) policy.Decision {
	g.restriction.mu.Lock()
	later := g.restriction.later
	g.restriction.mu.Unlock()
	d := g.policy.JudgePage(u)
	if d.Verdict == policy.Allow && later != nil {
		return later.JudgePage(u)
	}
	return d
}

var redirectStatuses = []int{
	http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther, http.StatusTemporaryRedirect, http.StatusPermanentRedirect,
}

// inspectDownload follows a download's redirect. What a host that may show no page answers is saved or refused.
func (g *Gate) inspectDownload(req *Request, res *http.Response) error {
	if !g.mayDownload(req) {
		return nil
	}
	if location := res.Header.Get("Location"); location != "" && slices.Contains(redirectStatuses, res.StatusCode) {
		if to, err := weburl.Resolve(req.URL, location); err == nil && g.policy.JudgeDownload(req.DownloadFrom).Verdict == policy.Allow {
			g.redirects.note(to, req.DownloadFrom)
		}
		return nil
	}
	d := g.judgePage(req.URL)
	if d.Verdict == policy.Allow {
		return nil
	}
	disposition, parameters, _ := strings.Cut(res.Header.Get("Content-Disposition"), ";")
	kind := strings.ToLower(res.Header.Get("Content-Type"))
	attached := strings.EqualFold(strings.TrimSpace(disposition), "attachment")
	if res.StatusCode/100 != 2 || !attached && (kind == "" || strings.HasPrefix(kind, "text/html")) {
		d.Message += fmt.Sprintf(" It was asked for a download, and answered with a page (status %d).", res.StatusCode)
		return &refusedError{d}
	}
	if strings.Contains(disposition, "=") { // It has only parameters.
		parameters = res.Header.Get("Content-Disposition")
	}
	res.Header.Set("Content-Disposition", strings.TrimSuffix("attachment;"+parameters, ";"))
	return nil
}
