// Package learn drafts a policy from the records of runs and from HAR files.
//
// [Evidence] keeps only counts, host names, generalised paths, the names of controls and fields, and
// the values that pick a function, so that no cookie or secret can reach a draft.
package learn

import (
	"cmp"
	"net"
	"net/url"
	"slices"
	"strings"

	"sallyport/internal/gate/payload"
	"sallyport/internal/text/weburl"
	"sallyport/policy"
)

// These keep memory bounded, and a draft under policy.MaxFileSize.
const (
	maxHosts      = 4000 // of those that were used, and again of those left out //limit:learned-hosts
	maxEndpoints  = 2000 //limit:learned-paths
	maxPresses    = 500  //limit:learned-controls
	maxOperations = 32   // of one endpoint
	maxRemarks    = 4    // for one host or rule
)

// Evidence is what the sources read so far have shown. The zero value is ready.
type Evidence struct {
	sources    []string
	used       table[usage] // by entry
	leftOut    table[usage] // refused, failed or suspect: a person must accept these
	unnameable table[usage] // hosts that no policy can declare
	endpoints  table[endpoint]
	standing   table[standingRule]
	crossings  table[hostPair]
	presses    table[press]
	allowances table[allowance]
}

// table is a map that stops growing at a limit.
type table[T any] struct {
	rows    map[string]*T
	dropped int
}

// row returns the row of a key. Past the limit, that is one which nothing keeps.
func (t *table[T]) row(key string, limit int) *T {
	if row, ok := t.rows[key]; ok {
		return row
	}
	row := new(T)
	if len(t.rows) >= limit {
		t.dropped++
		return row
	}
	if t.rows == nil {
		t.rows = map[string]*T{}
	}
	t.rows[strings.Clone(key)] = row
	return row
}

// remarks is a short set of texts, in the order in which they came.
type remarks []string

func (r *remarks) add(texts ...string) {
	for _, text := range texts {
		if text != "" && len(*r) < maxRemarks && !slices.Contains(*r, text) {
			*r = append(*r, strings.Clone(text))
		}
	}
}

// use is what a request was for.
type use int

const (
	usePage use = iota
	useFrame
	useUnknown // a read from a source that does not say what for
	useAsset
	useQuery
	useBeacon
	useWrite
	useCount
)

// usage counts the requests to one host.
type usage struct {
	counts    [useCount]int
	harWrites int // of the writes, those that no policy had admitted
	remarks   remarks
}

// right names the list under hosts that this usage needs.
func (u *usage) right() string {
	switch {
	case u.counts[useWrite] > 0:
		return "write"
	case u.counts[usePage]+u.counts[useFrame]+u.counts[useUnknown] > 0:
		return "read"
	}
	return "assets"
}

// status is what became of a write or a press.
type status int

const (
	statusSent   status = iota // in a HAR, or by commits.mode
	statusByRule               // by an allow rule, or as a declared query
	statusApproved
	statusHeld // by a dry run or an open question, or for want of a write host
	statusDeclined
	statusDenied
	statusCount
)

// statuses counts what became of one endpoint's writes, or of one control's presses.
type statuses struct {
	counts [statusCount]int
	rules  remarks
}

func (f *statuses) add(what status, rule string) {
	f.counts[what]++
	f.rules.add(rule)
}

// passed counts those that went through.
func (f *statuses) passed() int {
	return f.counts[statusSent] + f.counts[statusByRule] + f.counts[statusApproved]
}

// endpoint is one generalised path that was written to, queried or denied.
type endpoint struct {
	host, path      string
	methods         remarks
	writes, queries statuses
	graphQL         bool
	// written and queried are its operations, as far as the sources show them.
	written, queried operations
}

// press is one control that a question, a rule or a dry run was about.
type press struct {
	host, path, role, name string
	statuses
	sends remarks
}

// allowance is one host's popups, WebSockets or downloads.
type allowance struct {
	key, host string
	count     int
	allowed   bool // by the policy of a run
}

// request is one request, from either kind of source.
type request struct {
	method     string
	url        *url.URL
	use        use
	graphQL    bool
	fromHAR    bool
	operations []policy.Operation
	leftOut    string // why it does not by itself add its host
}

// place is where a request went. The site is its entry under hosts, and the name is what a rule calls it.
type place struct{ name, site string }

func placeOf(u *url.URL) (place, bool) {
	site := policy.Entry(u)
	return place{nameOf(site), site}, site != ""
}

func secure(u *url.URL) bool { return u.Scheme == "https" || u.Scheme == "wss" }

// webAddress returns nil for an address that names no server, such as data: or about:.
func webAddress(text string) *url.URL {
	text, _, _ = strings.Cut(text, "?")
	u, err := weburl.Parse(text)
	if err != nil || u.Host == "" {
		return nil
	}
	return u
}

// count notes a request under its host, and reports whether a policy could name that host.
func (e *Evidence) count(r request) (place, bool) {
	at, ok := placeOf(r.url)
	if !ok {
		e.unnameable.row("an invalid host name", maxHosts).counts[r.use]++
		return at, false
	}
	// A page can aim requests at this machine and its network, so only a policy that admitted one vouches for it.
	if hasScheme(at.site) && (r.fromHAR || r.leftOut != "") {
		r.leftOut = cmp.Or(r.leftOut, "plain http, this machine or an IP address, which only you can vouch for")
		if host := r.url.Hostname(); !secure(r.url) && at.site == "http://"+host && strings.Contains(host, ".") && net.ParseIP(host) == nil && !policy.OnLoopback(host) {
			at, r.leftOut = place{host, host}, "plain http, which the gate sends on to https"
		}
	}
	hosts := &e.used
	if r.leftOut != "" {
		hosts = &e.leftOut
	}
	u := hosts.row(at.site, maxHosts)
	u.counts[r.use]++
	u.remarks.add(r.leftOut)
	if r.fromHAR && r.use == useWrite {
		u.harWrites++
	}
	return at, true
}

// propose notes a request as evidence for a rule or a query.
func (e *Evidence) propose(at place, r request, what status, rule string) {
	path := generalPath(r.url.EscapedPath())
	// Rules that hold back ignore case and a trailing slash, so two such paths would be one rule.
	end := e.endpoints.row(at.name+strings.ToLower(strings.TrimSuffix(path, "/")), maxEndpoints)
	if end.host == "" {
		end.host, end.path = strings.Clone(at.name), path
	}
	if r.use == useQuery && what != statusDenied {
		end.queries.add(what, "")
		end.queried.add(r.operations)
		end.graphQL = end.graphQL || r.graphQL
		return
	}
	end.writes.add(what, rule)
	end.written.add(r.operations)
	if slices.Contains([]string{"POST", "PUT", "PATCH", "DELETE", payload.Message}, r.method) || policy.Reads(r.method) {
		end.methods.add(r.method)
	} else {
		end.methods.add(otherMethod)
	}
}

// otherMethod stands for any that a rule might not be able to name.
const otherMethod = "other"

func (e *Evidence) noteAllowance(key string, u *url.URL, allowed bool) {
	if at, ok := placeOf(u); ok {
		a := e.allowances.row(key+" "+at.site, maxHosts)
		a.key, a.host = key, strings.Clone(at.site)
		a.count, a.allowed = a.count+1, a.allowed || allowed
	}
}
