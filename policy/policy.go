// Package policy parses a Sallyport policy and judges requests by it: facts
// in, verdict and reason out. It does no I/O and reads no clock.
package policy

import (
	"net/netip"
	"net/url"
	"time"

	"sallyport/internal/gate/payload"
)

// Limits on a policy file.
const (
	MaxFileSize = 4 << 20 //limit:policy-file
	MaxHosts    = 10_000  //limit:policy-hosts
)

// Policy is a checked policy. Get one from Parse or Build and do not change it;
// it is then safe for concurrent use. Hosts are in normal form, and file paths
// are already joined to the policy file's folder.
type Policy struct {
	Name        string
	Commits     Commits
	Actions     []Action
	Credentials []Credential
	Allow       Allowances
	Agent       Agent
	Upstream    Upstream
	Browser     Browser
	Settings
	// ReadOnly refuses every write, even one that a rule allows.
	ReadOnly bool
	// Warnings are remarks on valid lines that may surprise, as "file:line: remark".
	Warnings []string

	extras                                     Extras
	hosts                                      hostTable
	queries                                    pathIndex[*query]
	rules                                      pathIndex[*rule]
	presses                                    pressIndex
	rulesByName                                map[string]*rule
	popups, webSockets, downloads, permissions siteSet
	private                                    siteSet
	hostGroups                                 map[string][]siteSet // the groups of each entry
	certified                                  map[string]bool      // the hosts of Upstream.ClientCertificates
}

// Mode says what becomes of a write that no rule decides.
type Mode string

// The values of commits.mode.
const (
	ModeAsk    Mode = "ask"
	ModeRefuse Mode = "refuse"
	ModeAllow  Mode = "allow"
)

// Commits is the commits section.
type Commits struct {
	Mode    Mode
	Timeout time.Duration
	// Hold is for a client that is not recognised, or for all if HoldSet.
	Hold    time.Duration
	HoldSet bool
	// Reviewer is a command and its arguments, or nil.
	Reviewer []string
	// PassSteps lets a dry run go on from a step that the page marks as not final.
	PassSteps bool
	// SelfApproval lets whoever started a run approve for it.
	SelfApproval bool
}

// HoldFor is how long to hold a client whose clock cannot be stopped. known is how long it is known to wait, or 0.
func (c Commits) HoldFor(known time.Duration) time.Duration {
	if c.HoldSet || known == 0 {
		return c.Hold
	}
	return known
}

// Action is one rule of the actions section. It has a Press, a Request or both.
type Action struct {
	Name    string
	Verdict Verdict // Refuse stands for deny
	Press   *PressMatch
	Request *RequestMatch
	Facts   map[string]string // label to CSS selector
}

// PressMatch describes a control. Empty fields match anything.
type PressMatch struct {
	Host         string // empty in a policy without write hosts: every declared host
	Role         string
	Names        []string
	Path         string
	Near         []string
	UnlessDialog []string
	Require      []string // "valid", "uploaded"
}

// RequestMatch describes requests.
type RequestMatch struct {
	Host    string   // empty in a policy without write hosts: every declared host
	Methods []string // upper case; empty means every write
	Path    string
	payload.Pattern
}

// Credential binds a stored secret to the host that may receive it.
type Credential struct {
	Secret string
	Host   string
	// Fill puts the secret into the page, for a site that hashes the password there.
	Fill bool
}

// Allowances is the allow section. Uploads holds folders, the others hosts.
type Allowances struct {
	Popups, WebSockets, Downloads, Uploads, Permissions []string
}

// Upstream is the upstream section.
type Upstream struct {
	CAFile       string
	AllowPrivate []netip.Prefix
	Resolve      map[string]string // host name to "IP:port"
	Proxy        *url.URL          // may hold a password: print it with Redacted

	ClientCertificates []ClientCertificate
}

// Browser is the browser section.
type Browser struct {
	Path string
	// KeepProfile starts from a copy of a profile that a client's folder holds. FreshProfile keeps none.
	KeepProfile, FreshProfile bool
	// ExposeCookies lets clients read the values of HttpOnly cookies.
	ExposeCookies bool
}

// Empty is a policy named "default" that declares nothing, for Build to add to.
func Empty(extras Extras) *Policy {
	p := &Policy{
		extras:  extras,
		Name:    "default",
		Commits: Commits{Mode: ModeAsk, Timeout: 5 * time.Minute, Hold: 2500 * time.Millisecond, SelfApproval: true},
		Agent:   Agent{StopClock: true},
		hosts:   hostTable{rights: map[string]map[site]right{}, origins: map[site]bool{}, allowPorts: map[int]bool{}},
	}
	p.certified = map[string]bool{}
	p.Settings = Settings{
		Record: Record{Pictures: PicturesOfActions},
		MCP:    MCP{DailyCap: 10_000},
		Limits: Limits{Memory: 2 << 30, CPUs: 2, PIDs: 8192, Duration: time.Hour, Actions: 2000, Retries: 50},
	}
	return p
}
