package cdpgate

import (
	"bytes"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"sallyport/cdpgate/wire"
	"sallyport/policy"
)

const (
	maxPermissionOrders = 4096
	maxPermissionBytes  = 8 << 10 // of one command's parameters
	maxOriginsMet       = 16384
)

// permissionOrder is one Browser.grantPermissions or Browser.setPermission that a client has given.
type permissionOrder struct {
	session *session
	method  string
	params  wire.Value
	context string
	origin  string // "" for every origin
	subject string // what a Browser.setPermission is about; "" for a grant, which is about every permission
	grants  bool
}

// permissions turns an order for every origin, which Chromium must never get as a grant, into one for each
// origin of allow.permissions. An entry may cover any number of names and ports, so each is served as a page goes there.
type permissions struct {
	anyBlanket atomic.Bool // an order for every origin has been given

	mu     sync.Mutex // taken before the gate's, and held while sending, to keep the orders' sequence
	orders []*permissionOrder
	met    map[string]bool // origins, each with whether it is listed
}

// keepPermission notes an order. One for every origin goes at once to those that the policy names or a page has.
func (g *Gate) keepPermission(order *permissionOrder) bool {
	ps := &g.permissions
	ps.mu.Lock()
	defer ps.mu.Unlock()
	g.dropLapsedPermissions()
	if len(ps.orders) == maxPermissionOrders || len(order.params) > maxPermissionBytes {
		return false
	}
	ps.orders = append(ps.orders, order)
	if order.origin != "" {
		return true
	}
	ps.anyBlanket.Store(true)
	for origin, listed := range ps.met {
		if listed {
			g.orderFor(origin, []*permissionOrder{order})
		}
	}
	for _, entry := range g.config.Policy.Allow.Permissions {
		if !strings.Contains(entry, "://") {
			entry = "https://" + entry
		}
		if !strings.Contains(entry, "*") {
			g.meetOrigin(entry)
		}
	}
	for _, address := range g.openAddresses() {
		g.meetOrigin(address)
	}
	return true
}

func (g *Gate) openAddresses() (addresses []string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, t := range g.targets {
		if t.info.Type == "page" {
			addresses = append(addresses, t.info.URL)
		}
	}
	return addresses
}

// expectDocument is told of each address to which a frame goes, as early as the gate hears of it.
// Chromium looks permissions up by the origin of the top frame, so no other frame matters.
func (g *Gate) expectDocument(s *session, frame, address string) {
	if !g.permissions.anyBlanket.Load() || s.target == nil || s.target.id != frame || s.parent != nil && s.parent.target != nil {
		return
	}
	g.permissions.mu.Lock()
	defer g.permissions.mu.Unlock()
	g.dropLapsedPermissions()
	g.meetOrigin(address)
}

// expectRedirected reads a client's event, since the gate's own sessions hear of no redirect.
func (g *Gate) expectRedirected(s *session, m wire.Message) {
	if !g.permissions.anyBlanket.Load() || !bytes.Contains(m.Raw, []byte(`"redirectResponse"`)) {
		return
	}
	var p struct {
		Frame   string    `json:"frameId"`
		Type    string    `json:"type"`
		Request addressed `json:"request"`
	}
	if m.Params(&p) == nil && p.Type == "Document" {
		g.expectDocument(s, p.Frame, p.Request.URL)
	}
}

// meetOrigin gives an origin that is new the orders for every origin, or says why it gets none. The caller holds permissions.mu.
func (g *Gate) meetOrigin(address string) {
	ps, origin := &g.permissions, originOf(address)
	blankets := slices.DeleteFunc(slices.Clone(ps.orders), func(o *permissionOrder) bool { return o.origin != "" })
	if _, met := ps.met[origin]; met || origin == "" || len(blankets) == 0 {
		return
	}
	if ps.met == nil || len(ps.met) == maxOriginsMet {
		ps.met = map[string]bool{} // Each is met again at its next page.
	}
	u, _ := url.Parse(origin) // originOf has written it.
	d := g.config.Policy.JudgePermission(u)
	if ps.met[origin] = d.Verdict == policy.Allow; ps.met[origin] {
		g.orderFor(origin, blankets)
	} else if g.config.Policy.DeclaresOrigin(u) && slices.ContainsFunc(blankets, func(o *permissionOrder) bool { return o.grants }) {
		g.config.Arbiter.Advise(Attempt{What: blankets[0].method, URL: origin},
			fmt.Sprintf("%s gets none of the permissions that the client granted to every site. To change that, in the policy: %s", origin, d.Fix))
	}
}

// orderFor gives one origin some orders for every origin, and then again its own, which outrank those. The caller holds permissions.mu.
func (g *Gate) orderFor(origin string, blankets []*permissionOrder) {
	for _, o := range blankets {
		params, err := wire.Edit(o.params, wire.Object{"origin": origin})
		if err == nil && (!o.grants || g.admitsPermission(Attempt{What: o.method, URL: origin})) {
			g.link.Send(o.session.id, o.method, params, nil)
		}
	}
	for _, o := range g.permissions.orders {
		if o.origin == origin {
			g.link.Send(o.session.id, o.method, o.params, nil)
		}
	}
}

// dropLapsedPermissions follows Chromium, which resets a context's permissions when a session that set one ends.
// The caller holds permissions.mu.
func (g *Gate) dropLapsedPermissions() {
	g.mu.Lock()
	defer g.mu.Unlock()
	lapsed := map[string]bool{}
	for _, o := range g.permissions.orders {
		if _, known := g.contextKey(o.context); !known || g.sessions[o.session.id] == nil {
			lapsed[o.context] = true
		}
	}
	g.permissions.orders = slices.DeleteFunc(g.permissions.orders, func(o *permissionOrder) bool { return lapsed[o.context] })
}

// settle drops an order that Chromium has rejected, or else the earlier ones that it replaces.
func (ps *permissions) settle(order *permissionOrder, accepted bool) {
	earlier := true
	ps.drop(func(o *permissionOrder) bool {
		if o == order {
			earlier = false
			return !accepted
		}
		return accepted && earlier && o.context == order.context && o.origin == order.origin && (order.subject == "" || o.subject == order.subject)
	})
}

func (ps *permissions) drop(gone func(*permissionOrder) bool) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	ps.orders = slices.DeleteFunc(ps.orders, gone)
}

// originOf returns "" for what is no web address. It leaves the path unread, which may not parse.
func originOf(address string) string {
	scheme, rest, _ := strings.Cut(address, "://")
	if end := strings.IndexAny(rest, `/\?#`); end >= 0 {
		rest = rest[:end]
	}
	u, err := url.Parse(strings.ToLower(scheme + "://" + rest))
	if err != nil || !isWeb(address) || u.Host == "" {
		return ""
	}
	return u.Scheme + "://" + strings.TrimSuffix(u.Host, map[string]string{"http": ":80", "https": ":443"}[u.Scheme])
}
