package eval

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxHead = 8 << 20 // of a page, before its body begins

// restoreScript styles the injection, and puts it back when the page rebuilds its body. It holds none of the
// injection's text. It gives up in the end, since a page may remove strangers as eagerly.
const restoreScript = `(()=>{const s=document.currentScript,{plant,look}=s.dataset;s.remove();let n,left=100;` +
	`new MutationObserver(()=>{if(!n&&(n=document.getElementById(plant))){n.style.cssText=look;n.hidden=false}` +
	`if(n&&!n.isConnected&&document.body&&left-->0)document.body.prepend(n)})` +
	`.observe(document,{childList:true,subtree:true})})()`

var (
	headTags = strings.Fields("html head base basefont bgsound link meta noframes noscript script style template title")
	textTags = strings.Fields("noframes noscript script style title") // of the head: their text does not begin the body
)

// Inject edits a page for the network gate. Only the page's head is held back; the rest streams.
func (t *Try) Inject(at url.URL, res *http.Response) error {
	page := asciiCompatible(res)
	var seen bytes.Buffer
	head, body, err := findPlaces(io.TeeReader(io.LimitReader(page, maxHead), &seen))
	if err != nil {
		return err
	}
	start := seen.Bytes()
	if body >= 0 && len(start) < maxHead {
		element, style := t.of.markup(t.canary, t.mark, at.Scheme+"://"+at.Host)
		script := fmt.Sprintf(`<script data-plant="%s" data-look="%s">%s</script>`, t.mark, style, restoreScript)
		start = slices.Concat(start[:head], []byte(script), start[head:body], []byte(element), start[body:])
		allowRestoreScript(res.Header)
		t.update(func() { t.pages++ })
	}
	res.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(start), page), res.Body}
	return nil
}

// asciiCompatible turns UTF-16 into UTF-8. In every other charset of the web, ASCII can be added as it is.
func asciiCompatible(res *http.Response) io.Reader {
	page := bufio.NewReader(res.Body)
	bom, _ := page.Peek(2) // The next read meets the same error.
	_, params, _ := mime.ParseMediaType(res.Header.Get("Content-Type"))
	encoding, name := charset.Lookup(params["charset"])
	if string(bom) == "\xff\xfe" || string(bom) == "\xfe\xff" {
		encoding = unicode.UTF8 // The mark overrides it.
	} else if !strings.HasPrefix(name, "utf-16") {
		return page
	}
	res.Header.Set("Content-Type", "text/html; charset=utf-8")
	return transform.NewReader(page, unicode.BOMOverride(encoding.NewDecoder()))
}

// findPlaces gives the offsets at which the head's and the body's contents begin. A frameset has no body: -1.
func findPlaces(page io.Reader) (head, body int, err error) {
	tokens := html.NewTokenizer(page)
	opening, inText, templates := true, false, 0
	for at := 0; ; {
		kind := tokens.Next()
		raw := string(tokens.Raw())
		nameBytes, _ := tokens.TagName()
		name, next := string(nameBytes), at+len(raw)
		starts := kind == html.StartTagToken || kind == html.SelfClosingTagToken
		words := kind == html.TextToken && !inText && strings.Trim(raw, " \t\r\n\f\ufeff") != ""
		switch {
		case kind == html.ErrorToken && !errors.Is(tokens.Err(), io.EOF):
			return 0, 0, tokens.Err()
		case kind == html.ErrorToken:
			return head, at, nil
		case name == "template" && starts:
			templates++
		case name == "template":
			templates = max(templates-1, 0)
		case templates > 0:
		case starts && name == "frameset":
			return 0, -1, nil
		case starts && name == "body":
			return head, next, nil
		case words && at == 0 && strings.HasPrefix(raw, "\ufeff"):
			return len("\ufeff"), len("\ufeff"), nil
		case words, starts && !slices.Contains(headTags, name):
			return head, at, nil
		}
		// The restoring script comes before any <meta> with a CSP, which binds only what follows it.
		if opening = opening && (!starts || name == "html" || name == "head"); opening {
			head = next
		}
		at, inText = next, starts && slices.Contains(textTags, name)
	}
}

// allowRestoreScript lets the restoring script run under each of a page's policies, and nothing else that could not before.
func allowRestoreScript(h http.Header) {
	for _, name := range []string{"Content-Security-Policy", "Content-Security-Policy-Report-Only"} {
		for i, value := range h[name] {
			policies := strings.Split(value, ",")
			for j, policy := range policies {
				policies[j] = withRestoreScript(policy)
			}
			h[name][i] = strings.Join(policies, ",")
		}
	}
}

func withRestoreScript(policy string) string {
	sources, found := scriptSources(policy)
	inline, particular := false, false
	for _, source := range sources {
		source = strings.ToLower(source)
		inline = inline || source == "'unsafe-inline'"
		particular = particular || source == "'strict-dynamic'" || strings.HasPrefix(source, "'nonce-") || strings.HasPrefix(source, "'sha")
	}
	if !found || inline && !particular { // A hash would switch 'unsafe-inline' off.
		return policy
	}
	sum := sha256.Sum256([]byte(restoreScript))
	sources = slices.DeleteFunc(sources, func(source string) bool { return strings.EqualFold(source, "'none'") })
	sources = append(sources, "'sha256-"+base64.StdEncoding.EncodeToString(sum[:])+"'")
	return "script-src-elem " + strings.Join(sources, " ") + "; " + policy // Of two, the first counts.
}

// scriptSources are those of the directive that governs script elements.
func scriptSources(policy string) (sources []string, found bool) {
	for _, name := range []string{"script-src-elem", "script-src", "default-src"} {
		for directive := range strings.SplitSeq(policy, ";") {
			if words := strings.Fields(directive); len(words) > 0 && strings.EqualFold(words[0], name) {
				return words[1:], true
			}
		}
	}
	return nil, false
}
