package exfiltration

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
)

const (
	maxWritten     = 64      // the latest texts //limit:watched-texts
	maxWrittenText = 4 << 10 // bytes of one //limit:watched-text
	maxEchoPrefix  = 48      // bytes of one text that are looked for
	minEcho        = 6       // bytes; a shorter text would be found in ordinary requests
)

// written holds, in memory only, what the agent has written with no question while the guard was active.
// The host that got it may pass it on, by a link, a preview or a search box. Finding it again is a guess, which only adds a question.
type written struct {
	mu    sync.Mutex
	texts []writtenText
}

type writtenText struct {
	whole  string
	values []string
}

// MayType reports whether text may be typed into a page at an address with no question, and remembers it if so.
func (g *Guard) MayType(address, text string, continues bool) bool {
	if g.Crosses(address) {
		return false
	}
	e := &g.written
	e.mu.Lock()
	defer e.mu.Unlock()
	if last := len(e.texts) - 1; continues && last >= 0 && len(e.texts[last].whole) < maxWrittenText {
		text, e.texts = e.texts[last].whole+text, e.texts[:last:last]
	}
	e.add(text, func(whole string) []string { return []string{whole} })
	return true
}

// noteAddress takes what follows the host.
func (e *written) noteAddress(rest string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.add(unescaped(rest), func(whole string) []string {
		_, query, _ := strings.Cut(whole, "?")
		var values []string
		for _, pair := range strings.FieldsFunc(query, func(r rune) bool { return r == '&' || r == '#' }) {
			values = append(values, pair[strings.IndexByte(pair, '=')+1:])
		}
		return values
	})
}

// add never changes a list that now has given out. The caller holds e.mu.
func (e *written) add(text string, valuesOf func(string) []string) {
	text = strings.Clone(strings.ToLower(text[:min(len(text), maxWrittenText)]))
	e.texts = append(slices.Clone(e.texts[max(0, len(e.texts)+1-maxWritten):]), writtenText{text, valuesOf(text)})
}

func (e *written) now() []writtenText {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.texts
}

// echoes is true for a request to a host that the agent's text has named, or one with that text in its address or among values.
func (g *Guard) echoes(u *url.URL, values ...string) bool {
	texts := g.written.now()
	if len(texts) == 0 {
		return false
	}
	values = slices.Concat(values, strings.Split(u.Path, "/"))
	for pair := range strings.SplitSeq(u.RawQuery, "&") {
		values = append(values, unescaped(pair[strings.IndexByte(pair, '=')+1:]))
	}
	for i, value := range values {
		values[i] = strings.ToLower(value)
	}
	host := hostName(u.Hostname())
	names := namesHost
	if !g.knows(host) { // The name itself could spell data.
		names = strings.Contains
	}
	return slices.ContainsFunc(texts, func(t writtenText) bool {
		return host != "" && names(t.whole, host) || slices.ContainsFunc(t.values, func(text string) bool {
			text = strings.TrimSpace(text[:min(len(text), maxEchoPrefix)])
			return len(text) >= minEcho && slices.ContainsFunc(values, func(value string) bool {
				return strings.Contains(value, text) || len(value) >= minEcho && strings.HasPrefix(text, value)
			})
		})
	})
}

// namesHost is true if a text holds that very host, and not as the end of a longer name or of an e-mail address.
func namesHost(text, host string) bool {
	for from := 0; ; from++ {
		at := strings.Index(text[from:], host)
		if at < 0 {
			return false
		}
		from += at
		before, after := text[:from], text[from+len(host):]
		longer := strings.TrimRight(before, "abcdefghijklmnopqrstuvwxyz0123456789-.") != before
		mail := strings.HasSuffix(before, "@") && !strings.Contains(before, "//") && strings.IndexAny(after, `/\?#:`) != 0
		if !longer && !mail {
			return true
		}
	}
}

var escapedByte = regexp.MustCompile(`%[0-9a-fA-F]{2}`)

// unescaped undoes the escapes of a query, twice for an address within an address. A stray % stays.
func unescaped(text string) string {
	for range 2 {
		text = escapedByte.ReplaceAllStringFunc(strings.ReplaceAll(text, "+", " "), func(escape string) string {
			plain, _ := url.PathUnescape(escape)
			return plain
		})
	}
	return text
}
