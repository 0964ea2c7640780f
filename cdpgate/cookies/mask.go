// Package cookies keeps the values of HttpOnly cookies out of DevTools messages,
// makes sense of the stand-ins that clients write back, and tells the exfiltration guard of cookies that the agent brings.
//
// A page that prints its own cookie still shows it, and the agent can test a guess of a whole value. A client that sends
// requests around the network gate sends the stand-ins, so the site sees a stranger.
package cookies

import (
	"net/url"
	"strings"
	"sync"

	"sallyport/internal/guard/standin"
)

// Prefix starts every stand-in.
const Prefix = standin.Prefix

// maxRemembered is for each kind of cookie. Chromium keeps 3,300 in one context.
const maxRemembered = 8192

// Mask hides the cookies of one browser.
type Mask struct {
	key *standin.Key

	mu       sync.Mutex
	ordinary recent[string, bool]   // by label: seen without HttpOnly
	hidden   recent[string, string] // by label: its stand-in, for a header, which does not say whose cookie it is
	diverted bool
	paused   *url.URL // of the paused request in the message at hand, or nil
}

// NewMask returns a mask whose stand-ins open with key.
func NewMask(key *standin.Key) *Mask { return &Mask{key: key} }

// Divert must be called before a client gives a request another address. Chromium then shows the old address's
// cookies beside the new one, so from now on a paused request does not say whose its cookies are.
func (mask *Mask) Divert() {
	mask.mu.Lock()
	defer mask.mu.Unlock()
	mask.diverted = true
}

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

func (mask *Mask) hidePair(pair string) string {
	name, value := standin.SplitPair(pair)
	shown := mask.key.Label(name, value)
	if whole, known := mask.hidden.get(shown); known {
		shown = whole
	}
	return standin.JoinPair(name, shown)
}

// requestHeader hides each cookie that is not known to be ordinary: the header itself does not say.
func (mask *Mask) requestHeader(header string) string {
	pairs := strings.Split(header, ";")
	for i, pair := range pairs {
		name, value := standin.SplitPair(pair)
		switch _, ordinary := mask.ordinary.get(mask.key.Label(name, value)); {
		case ordinary:
		case mask.paused != nil: // route.fetch() sends this header on. Any cookie that went by https may be a Secure one.
			pair = standin.JoinPair(name, mask.key.Hide(standin.Cookie{Name: name, Value: value, Domain: mask.paused.Hostname(), Path: "/", Secure: mask.paused.Scheme == "https", Sent: true}))
		default:
			pair = mask.hidePair(pair)
		}
		pairs[i] = strings.TrimSpace(pair)
	}
	return strings.Join(pairs, "; ")
}

func (mask *Mask) responseLine(line string) string {
	pair, attributes, _ := strings.Cut(line, ";")
	if !standin.IsHTTPOnly(attributes) {
		mask.ordinary.put(mask.key.Label(standin.SplitPair(pair)), true)
		return line
	}
	parts := []string{mask.hidePair(pair)}
	for attribute := range strings.SplitSeq(attributes, ";") {
		// Headers that were joined with commas have further cookies among the attributes.
		if first, rest, _ := strings.Cut(attribute, ","); strings.Contains(rest, "=") {
			attribute = first + ", " + mask.hidePair(rest)
		}
		parts = append(parts, attribute)
	}
	return strings.Join(parts, ";")
}

// header hides what a header of this name holds. Chromium joins repeated ones with line feeds.
func (mask *Mask) header(name, value string) string {
	hide := mask.responseLine
	if strings.EqualFold(name, "cookie") {
		hide = mask.requestHeader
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
func (mask *Mask) headersText(text string) string {
	var out strings.Builder
	for line := range strings.Lines(unfold.Replace(text)) {
		content := strings.TrimRight(line, "\r\n")
		if name, value, _ := strings.Cut(content, ":"); isCookieHeader(strings.TrimSpace(name)) {
			line = name + ": " + mask.header(strings.TrimSpace(name), strings.TrimSpace(value)) + line[len(content):]
		}
		out.WriteString(line)
	}
	return out.String()
}
