package cdpgate

import (
	"bytes"
	"context"
	"crypto/sha256"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"sallyport/cdpgate/wire"
	"sallyport/internal/gate/pagestate"
)

// outlets is what the breaker needs to know of a tab's document. The gate's mu guards it.
type outlets struct {
	address    string
	entrusted  bool          // the agent has typed into it with no question
	told       bool          // its fragment, which no request shows, may hold what the agent wrote for another host
	tells      bool          // that goes for the next document
	edited     bool          // the agent's script may have changed the page, so its links are read no more
	retargeted bool          // or changed where a link or a form leads
	restyled   bool          // or put an address into a style sheet, whose requests the browser puts down to its parser
	reached    time.Time     // when its script last did something that could make a request
	fields     map[spot]bool // that a person let it type into
}

// These read a script's text, and one that hides its words passes.
var (
	actionCalls = strings.Fields(`fetch( send( submit( requestSubmit( click( dispatchEvent( trigger( ajax( post( put( patch(
		selectOptions( setInputFiles( execCommand( postMessage(`)

	editsPage = regexp.MustCompile(`[.'"](src|srcset|value|innerHTML|outerHTML|background\w*|cssText)\W{0,3}\+?=[^=>]|` +
		`\b(setAttribute|insertAdjacentHTML|createElement|write|assign|open|Image|import|fetch|send|sendBeacon)\(`)
	retargets = regexp.MustCompile(`([.'"](href|action|formAction|search|hash|pathname)|\blocation)\W{0,3}\+?=[^=>]|` +
		`setAttribute\(\W+(href|action|formaction)|location\.(assign|replace)\(`)
)

// namesAction is true for a script that seems to do more than read. It arms guards and labels questions, and decides no write.
func namesAction(script []byte) bool {
	return len(script) <= maxSortedScript && slices.ContainsFunc(actionCalls, func(call string) bool { return calls(script, call) })
}

// calls tells put( from input(.
func calls(script []byte, call string) bool {
	for {
		before, after, found := bytes.Cut(script, []byte(call))
		if last := len(before) - 1; !found || last < 0 || !unicode.IsLetter(rune(before[last])) || bytes.HasSuffix(before, []byte(`\n`)) {
			return found
		}
		script = after
	}
}

// linkSet holds the links that sites have shown in a browser, by digest. The gate's mu guards it.
type linkSet map[[16]byte]bool

func linkKey(address string) [16]byte {
	// A fragment is not sent, but the page's script can read it.
	_, fragment, _ := strings.Cut(address, "#")
	digest := sha256.Sum256([]byte(pagestate.RequestKey(address) + "#" + fragment))
	return [16]byte(digest[:16])
}

func (s linkSet) add(link string) {
	if len(s) >= maxLinks {
		clear(s)
	}
	bare, _, _ := strings.Cut(link, "#")
	s[linkKey(link)], s[linkKey(bare)] = true, true
}

// beforeScript runs ahead of each script call, and of each edit through the DOM domain.
func (t *tab) beforeScript(script []byte, acts bool) {
	g := t.gate
	if !g.config.Exfiltration.Private() {
		return
	}
	readable := len(script) <= maxSortedScript
	retargeted := script == nil || readable && retargets.Match(script)
	edits := retargeted || readable && editsPage.Match(script)
	if acts || retargeted {
		g.config.Exfiltration.AgentNavigated()
	}
	g.expectRequests()
	if !edits && !acts {
		return
	}
	t.readLinks()
	g.mu.Lock()
	defer g.mu.Unlock()
	if o := &t.outlets; edits {
		o.edited, o.retargeted, o.reached = true, o.retargeted || retargeted, time.Now()
	}
}

// readLinks asks each frame for its links, ahead of whatever is sent to it next. Each channel closes on an answer.
func (t *tab) readLinks() (answers []chan struct{}) {
	g := t.gate
	var frames []spot
	g.mu.Lock()
	if !t.outlets.edited && !g.supplied[t.page.id].current {
		frames = slices.DeleteFunc(t.frames(), func(at spot) bool { return g.supplied[at.frame].current })
	}
	g.mu.Unlock()
	for _, at := range frames {
		answered := make(chan struct{})
		answers = append(answers, answered)
		params := wire.Object{"expression": g.names.Call("links"), "uniqueContextId": at.world, "returnByValue": true, "silent": true}
		g.link.Send(at.own.id, "Runtime.evaluate", params, func(m wire.Message) {
			defer close(answered)
			var reply struct {
				Result struct {
					Links []string `json:"value"`
				} `json:"result"`
			}
			_ = m.Result(&reply) // A link that is not known only costs a question.
			g.mu.Lock()
			defer g.mu.Unlock()
			for _, link := range reply.Result.Links {
				g.links.add(link)
			}
		})
	}
	return answers
}

const maxLinks = 100_000 // keys of one browser

// linked reports whether a page that the agent read had a link to exactly this address.
func (g *Gate) linked(ctx context.Context, address string) bool {
	awaitLinks(ctx, g.tabs()...)
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.links[linkKey(address)]
}

// beforeLink runs ahead of a press on a link, so that its navigation is known for the site's own.
func (t *tab) beforeLink(ctx context.Context) {
	g := t.gate
	g.config.Exfiltration.AgentNavigated()
	g.mu.Lock()
	relays := g.causes.relays
	g.mu.Unlock()
	if relays {
		awaitLinks(ctx, t)
	}
}

func awaitLinks(ctx context.Context, tabs ...*tab) {
	ctx, cancel := context.WithTimeout(ctx, glanceTimeout)
	defer cancel()
	var answers []chan struct{}
	for _, t := range tabs {
		answers = append(answers, t.readLinks()...)
	}
	for _, answered := range answers {
		select {
		case <-answered:
		case <-ctx.Done():
		}
	}
}
