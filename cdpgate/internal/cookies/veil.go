// Package cookies keeps the values of HttpOnly cookies out of DevTools messages,
// and makes sense of the stand-ins that clients write back.
package cookies

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"sync"

	"sallyport/cdpgate/internal/wire"
)

// Prefix starts every stand-in.
const Prefix = "sallyport-hidden-"

// maxRemembered is for each kind of cookie. Chromium keeps 3,300 in one context.
const maxRemembered = 8192

// Veil hides the cookies of one browser.
type Veil struct {
	key []byte

	mu       sync.Mutex
	ordinary recent[string, bool] // by stand-in: seen without HttpOnly
	hidden   recent[place, wire.Value]
}

// New returns a veil whose stand-ins mean nothing to any other.
func New() *Veil { return &Veil{key: []byte(rand.Text())} }

// recent is a map that holds at least its last maxRemembered entries, and at most twice that.
type recent[K comparable, V any] struct{ young, old map[K]V }

func (r *recent[K, V]) put(key K, value V) {
	if r.young == nil || len(r.young) >= maxRemembered {
		r.young, r.old = map[K]V{}, r.young
	}
	r.young[key] = value
}

func (r *recent[K, V]) get(key K) (V, bool) {
	value, found := r.young[key]
	if !found {
		value, found = r.old[key]
	}
	return value, found
}

func (v *Veil) standIn(name, value string) string {
	if value == "" { // Sites delete a cookie so.
		return ""
	}
	mac := hmac.New(sha256.New, v.key)
	mac.Write([]byte(name + "\x00" + value))
	return Prefix + hex.EncodeToString(mac.Sum(nil)[:12])
}

func splitPair(pair string) (name, value string) {
	name, value, named := strings.Cut(pair, "=")
	if !named {
		name, value = "", name
	}
	return strings.Trim(name, " \t"), strings.Trim(value, " \t")
}

func (v *Veil) hidePair(pair string) string {
	name, value := splitPair(pair)
	if name == "" {
		return v.standIn(name, value)
	}
	return name + "=" + v.standIn(name, value)
}

// requestHeader hides each cookie that is not known to be ordinary: the header itself does not say.
func (v *Veil) requestHeader(header string) string {
	pairs := strings.Split(header, ";")
	for i, pair := range pairs {
		if _, ordinary := v.ordinary.get(v.standIn(splitPair(pair))); !ordinary {
			pair = v.hidePair(pair)
		}
		pairs[i] = strings.TrimSpace(pair)
	}
	return strings.Join(pairs, "; ")
}

func (v *Veil) responseLine(line string) string {
	pair, attributes, _ := strings.Cut(line, ";")
	if !strings.Contains(strings.ToLower(attributes), "httponly") {
		v.ordinary.put(v.standIn(splitPair(pair)), true)
		return line
	}
	parts := []string{v.hidePair(pair)}
	for attribute := range strings.SplitSeq(attributes, ";") {
		// Headers that were joined with commas have further cookies among the attributes.
		if first, rest, _ := strings.Cut(attribute, ","); strings.Contains(rest, "=") {
			attribute = first + ", " + v.hidePair(rest)
		}
		parts = append(parts, attribute)
	}
	return strings.Join(parts, ";")
}

// header hides what a header of this name holds. Chromium joins repeated ones with line feeds.
func (v *Veil) header(name, value string) string {
	hide := v.responseLine
	if strings.EqualFold(name, "cookie") {
		hide = v.requestHeader
	}
	lines := strings.Split(value, "\n")
	for i, line := range lines {
		lines[i] = hide(line)
	}
	return strings.Join(lines, "\n")
}

func isCookieHeader(name string) bool {
	return strings.EqualFold(name, "cookie") || strings.EqualFold(name, "set-cookie")
}

var unfold = strings.NewReplacer("\r\n ", " ", "\r\n\t", " ", "\n ", " ", "\n\t", " ")

// headersText hides the cookies in headers as HTTP/1 writes them.
func (v *Veil) headersText(text string) string {
	var out strings.Builder
	for line := range strings.Lines(unfold.Replace(text)) {
		content := strings.TrimRight(line, "\r\n")
		if name, value, _ := strings.Cut(content, ":"); isCookieHeader(strings.TrimSpace(name)) {
			line = name + ": " + v.header(strings.TrimSpace(name), strings.TrimSpace(value)) + line[len(content):]
		}
		out.WriteString(line)
	}
	return out.String()
}
