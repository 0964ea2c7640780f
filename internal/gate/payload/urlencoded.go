package payload

import (
	"cmp"
	"iter"
	"net/url"
	"strings"

	"sallyport/internal/gate/dom"
)

// pairs yields the fields of a URL-encoded text, and whether all servers read each alike.
func pairs(encoded string) iter.Seq2[dom.Entry, bool] {
	return func(yield func(dom.Entry, bool) bool) {
		for pair := range strings.SplitSeq(encoded, "&") {
			if pair == "" {
				continue
			}
			rawName, rawValue, _ := strings.Cut(pair, "=")
			name, nameErr := url.QueryUnescape(rawName)
			value, valueErr := url.QueryUnescape(rawValue)
			if nameErr != nil || valueErr != nil {
				name, value = cmp.Or(name, rawName), cmp.Or(value, rawValue)
			}
			// Some servers also split at ";", and some end a name at a zero byte.
			plain := nameErr == nil && valueErr == nil && !strings.Contains(pair, ";") && !strings.Contains(name, "\x00")
			if !yield(dom.Entry{Name: name, Value: value}, plain) {
				return
			}
		}
	}
}

func (p *Payload) readForm(encoded string) {
	p.format = urlEncoded
	for e, plain := range pairs(encoded) {
		p.Partial = p.Partial || !plain
		if !p.add(strings.Clone(e.Name), strings.Clone(e.Value)) { // or one short field would keep the whole body in memory
			return
		}
	}
}

// readQuery puts up with an odd parameter, as sites do write ";" in their own
// addresses, unless nobody will see its value.
func (p *Payload) readQuery(encoded string) {
	for e, plain := range pairs(encoded) {
		if !plain {
			p.oddQuery = true
			p.Partial = p.Partial || IsToken(e.Name) || IsSecret(e.Name)
		}
		if !p.reserve(e.Name, len(e.Value)) {
			return
		}
		p.query = append(p.query, e)
	}
}

func hostOf(u *url.URL) string {
	return u.Scheme + "://" + strings.TrimSuffix(strings.ToLower(u.Hostname()), ".") + ":" + cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
}

// pathOf keeps the escapes as sent, which EscapedPath does not always do.
func pathOf(u *url.URL) string { return cmp.Or(u.RawPath, u.EscapedPath(), "/") }
