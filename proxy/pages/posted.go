package pages

import (
	"bytes"
	"crypto/sha256"
	"io"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"sync"

	"sallyport/internal/text/weburl"
)

// Limits on the pages that are kept.
const (
	maxPostedPages   = 8
	maxPostedBytes   = 1 << 20 // as sent
	maxPostedDecoded = 8 << 20
)

// Posted keeps, in memory, the latest pages with which sites have answered a form. A take-over
// shows such a page afresh from here, since to ask its site again would repeat the write.
type Posted struct {
	mu    sync.Mutex
	pages []*postedPage
}

type postedPage struct {
	address string
	status  int
	header  http.Header
	body    []byte
	whole   bool
}

// postedAddress includes the form, since another session may have posted to the same address.
func postedAddress(u *url.URL, form io.Reader) string {
	digest := sha256.New()
	_, _ = io.Copy(digest, form) // A part of it matches nothing.
	return u.Host + u.RequestURI() + " " + string(digest.Sum(nil))
}

// Keep is the gate's Posted hook. It copies a page as the browser reads it.
func (p *Posted) Keep(to url.URL, form *io.SectionReader, res *http.Response) {
	kind, _, _ := mime.ParseMediaType(res.Header.Get("Content-Type"))
	if kind != "text/html" && kind != "application/xhtml+xml" || res.StatusCode/100 == 3 || form.Size() > maxPostedBytes {
		return
	}
	page := &postedPage{address: postedAddress(&to, form), status: res.StatusCode, header: res.Header}
	for _, name := range [...]string{"Set-Cookie", "Clear-Site-Data"} { // They have had their effect.
		page.header.Del(name)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pages = slices.DeleteFunc(p.pages, func(old *postedPage) bool { return old.address == page.address })
	p.pages = append(slices.Delete(p.pages, 0, max(0, len(p.pages)+1-maxPostedPages)), page)
	res.Body = &postedBody{ReadCloser: res.Body, pages: p, page: page}
}

type postedBody struct {
	io.ReadCloser
	pages *Posted
	page  *postedPage
	read  []byte
}

func (b *postedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if len(b.read) <= maxPostedBytes {
		b.read = append(b.read, p[:n]...)
	}
	if err == io.EOF && len(b.read) <= maxPostedBytes {
		b.pages.mu.Lock()
		defer b.pages.mu.Unlock()
		b.page.body, b.page.whole = b.read, true
	}
	return n, err
}

// Page returns, decoded, the page with which a site last answered a tab's POST of a form to an address. The status is 0 if none is kept.
func (p *Posted) Page(address string, form []byte) (status int, header http.Header, body []byte) {
	u, err := weburl.Parse(address)
	if err != nil {
		return 0, nil, nil
	}
	var res *http.Response
	address = postedAddress(u, bytes.NewReader(form))
	p.mu.Lock()
	for _, page := range p.pages {
		if page.whole && page.address == address {
			res = &http.Response{StatusCode: page.status, Header: page.header.Clone(), Body: io.NopCloser(bytes.NewReader(page.body))}
		}
	}
	p.mu.Unlock()
	if res == nil || decoder.Body(res) != nil {
		return 0, nil, nil
	}
	defer func() { _ = res.Body.Close() }()
	body, err = io.ReadAll(io.LimitReader(res.Body, maxPostedDecoded+1))
	if err != nil || len(body) > maxPostedDecoded {
		return 0, nil, nil
	}
	return res.StatusCode, res.Header, body
}
