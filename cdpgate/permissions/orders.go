package permissions

import (
	"bytes"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"sallyport/cdpgate"
	"sallyport/cdpgate/contexts"
	"sallyport/cdpgate/internal/frames"
	"sallyport/cdpgate/wire"
	"sallyport/policy"
)

const (
	maxOrders     = 4096
	maxOrderBytes = 8 << 10 // of one command's parameters
	maxOriginsMet = 16384
)

// order is one Browser.grantPermissions or Browser.setPermission that a client has given.
type order struct {
	session *cdpgate.Session
	method  string
	params  wire.Value
	context string
	origin  string // "" for every origin
	subject string // what a Browser.setPermission is about; "" for a grant, which is about every permission
	grants  bool
}

// keeper turns an order for every origin, which Chromium must never get as a grant, into one for each
// origin of allow.permissions. An entry may cover any number of names and ports, so each is served as a page goes there.
type keeper struct {
	gate       *cdpgate.Gate
	contexts   *contexts.Registry
	anyBlanket atomic.Bool // an order for every origin has been given

	mu     sync.Mutex // held while sending, to keep the orders' sequence
	orders []*order
	met    map[string]bool // origins, each with whether it is listed
}

// keep notes an order. One for every origin goes at once to those that the policy names or a page has.
func (k *keeper) keep(o *order) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.dropLapsed()
	if len(k.orders) == maxOrders || len(o.params) > maxOrderBytes {
		return false
	}
	k.orders = append(k.orders, o)
	if o.origin != "" {
		return true
	}
	k.anyBlanket.Store(true)
	for origin, listed := range k.met {
		if listed {
			k.orderFor(origin, []*order{o})
		}
	}
	for _, entry := range k.gate.Policy.Allow.Permissions {
		if !strings.Contains(entry, "://") {
			entry = "https://" + entry
		}
		if !strings.Contains(entry, "*") {
			k.meetOrigin(entry)
		}
	}
	for _, s := range frames.Watched(k.gate) {
		if info := s.Info(); info.Type == "page" {
			k.meetOrigin(info.URL)
		}
	}
	return true
}

// expectDocument is told of each address to which a frame goes, as early as the gate hears of it.
// Chromium looks permissions up by the origin of the top frame, so no other frame matters.
func (k *keeper) expectDocument(s *cdpgate.Session, frame, address string) {
	if !k.anyBlanket.Load() || frame == "" || s.Info().ID != frame || s.Parent().Info().ID != "" {
		return
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.dropLapsed()
	k.meetOrigin(address)
}

// expectRedirected reads a client's event, since the gate's own sessions hear of no redirect.
func (k *keeper) expectRedirected(e cdpgate.Event) {
	if e.Method != "Network.requestWillBeSent" || !k.anyBlanket.Load() || !bytes.Contains(e.Raw, []byte(`"redirectResponse"`)) {
		return
	}
	var p struct {
		Frame   string `json:"frameId"`
		Type    string `json:"type"`
		Request struct {
			URL string `json:"url"`
		} `json:"request"`
	}
	if e.Params(&p) == nil && p.Type == "Document" {
		k.expectDocument(e.Session, p.Frame, p.Request.URL)
	}
}

// meetOrigin gives an origin that is new the orders for every origin, or says why it gets none. The caller holds k.mu.
func (k *keeper) meetOrigin(address string) {
	g, origin := k.gate, originOf(address)
	blankets := slices.DeleteFunc(slices.Clone(k.orders), func(o *order) bool { return o.origin != "" })
	if _, met := k.met[origin]; met || origin == "" || len(blankets) == 0 {
		return
	}
	if k.met == nil || len(k.met) == maxOriginsMet {
		k.met = map[string]bool{} // Each is met again at its next page.
	}
	u, _ := url.Parse(origin) // originOf has written it.
	d := g.Policy.JudgePermission(u)
	if k.met[origin] = d.Verdict == policy.Allow; k.met[origin] {
		k.orderFor(origin, blankets)
	} else if g.Policy.DeclaresOrigin(u) && slices.ContainsFunc(blankets, func(o *order) bool { return o.grants }) {
		g.Arbiter.Advise(cdpgate.Attempt{What: blankets[0].method, URL: origin},
			fmt.Sprintf("%s gets none of the permissions that the client granted to every site. To change that, in the policy: %s", origin, d.Fix))
	}
}

// orderFor gives one origin some orders for every origin, and then again its own, which outrank those. The caller holds k.mu.
func (k *keeper) orderFor(origin string, blankets []*order) {
	for _, o := range blankets {
		params, err := wire.Edit(o.params, wire.Object{"origin": origin})
		if err == nil && (!o.grants || k.admits(cdpgate.Attempt{What: o.method, URL: origin})) {
			o.session.Send(o.method, params, nil)
		}
	}
	for _, o := range k.orders {
		if o.origin == origin {
			o.session.Send(o.method, o.params, nil)
		}
	}
}

// dropLapsed follows Chromium, which resets a context's permissions when a session that set one ends. The caller holds k.mu.
func (k *keeper) dropLapsed() {
	lapsed := map[string]bool{}
	for _, o := range k.orders {
		if _, known := k.contexts.Key(o.context); !known || o.session.Ended() {
			lapsed[o.context] = true
		}
	}
	k.orders = slices.DeleteFunc(k.orders, func(o *order) bool { return lapsed[o.context] })
}

// settle drops an order that Chromium has rejected, or else the earlier ones that it replaces.
func (k *keeper) settle(latest *order, accepted bool) {
	earlier := true
	k.drop(func(o *order) bool {
		if o == latest {
			earlier = false
			return !accepted
		}
		return accepted && earlier && o.context == latest.context && o.origin == latest.origin && (latest.subject == "" || o.subject == latest.subject)
	})
}

func (k *keeper) drop(gone func(*order) bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.orders = slices.DeleteFunc(k.orders, gone)
}

// originOf returns "" for what is no web address. It leaves the path unread, which may not parse.
func originOf(address string) string {
	scheme, rest, _ := strings.Cut(address, "://")
	if end := strings.IndexAny(rest, `/\?#`); end >= 0 {
		rest = rest[:end]
	}
	u, err := url.Parse(strings.ToLower(scheme + "://" + rest))
	if err != nil || !cdpgate.IsWeb(address) || u.Host == "" {
		return ""
	}
	return u.Scheme + "://" + strings.TrimSuffix(u.Host, map[string]string{"http": ":80", "https": ":443"}[u.Scheme])
}
