package policy

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"sallyport/internal/text/weburl"
)

// allowance describes one of the host lists under allow.
type allowance struct {
	key, noun string
	reason    Reason
	needs     right
}

var (
	popupAllowance      = allowance{"popups", "A popup to", ReasonPopup, readRight}
	webSocketAllowance  = allowance{"websockets", "A WebSocket to", ReasonWebSocket, assetsRight}
	downloadAllowance   = allowance{"downloads", "A download from", ReasonDownload, assetsRight}
	permissionAllowance = allowance{"permissions", "A permission for", ReasonPermission, readRight}
)

// JudgeWebSocket allows a socket to a declared origin that is in allow.websockets
// or on this machine, unless a rule stands against its path.
func (p *Policy) JudgeWebSocket(u *url.URL) Decision {
	if u != nil && (u.Scheme == "wss" || u.Scheme == "ws") {
		web := *u
		web.Scheme = strings.Replace(u.Scheme, "ws", "http", 1)
		u = &web
	}
	if d := p.judgeListed(webSocketAllowance, p.webSockets, u); d.Verdict != Allow {
		return d
	}
	return p.JudgeRequest(Request{Method: "GET", URL: u, Header: http.Header{"Upgrade": {"websocket"}}})
}

// JudgePopup decides by the host that the popup goes to.
func (p *Policy) JudgePopup(u *url.URL) Decision {
	return p.judgeListed(popupAllowance, p.popups, withoutBlob(u))
}

// JudgeDownload decides by the host that the file comes from. A blob: URL
// counts as the host that made it. about:blank stands for a file of the agent's
// own making, which passes if any download does.
func (p *Policy) JudgeDownload(u *url.URL) Decision {
	if u != nil && u.Scheme == "about" && u.Opaque == "blank" && len(p.Allow.Downloads) > 0 {
		return Decision{Verdict: Allow}
	}
	return p.judgeListed(downloadAllowance, p.downloads, withoutBlob(u))
}

// JudgePermission decides whether an origin may be granted browser permissions.
func (p *Policy) JudgePermission(origin *url.URL) Decision {
	return p.judgeListed(permissionAllowance, p.permissions, origin)
}

func withoutBlob(u *url.URL) *url.URL {
	if u == nil || u.Scheme != "blob" {
		return u
	}
	inner, err := weburl.Parse(u.Opaque)
	if err != nil {
		return nil
	}
	return inner
}

func (p *Policy) judgeListed(a allowance, listed siteSet, u *url.URL) Decision {
	advice := fmt.Sprintf("Use a web address whose host is in allow.%s.", a.key)
	if u == nil || u.Scheme != "https" && u.Scheme != "http" {
		return refusal(a.reason, advice, "%s an address that is not a web host is never allowed.", a.noun)
	}
	s, err := siteOf(u)
	if err != nil {
		return refusal(a.reason, advice, "%s %s is refused: it is not a valid host.", a.noun, shown(u.Host))
	}
	if p.hosts.denies(s.name) {
		return denial(s.name)
	}
	entry := fmt.Sprintf("allow: {%s: [%s]}", a.key, s.yaml())
	if p.hosts.right(s) < a.needs {
		if a == webSocketAllowance && OnLoopback(s.name) {
			return p.lacking(a.reason, s, writeRight, "A WebSocket to %s is refused: the policy does not declare it.")
		}
		fix := fmt.Sprintf("{%s, %s}", declaration(s, readRight), entry)
		return refusal(a.reason, fix, "%s %s is refused: the host must be declared and in allow.%s.", a.noun, s, a.key)
	}
	if !listed.has(s) {
		return refusal(a.reason, entry, "%s %s is refused: the host is not in allow.%s.", a.noun, s, a.key)
	}
	return Decision{Verdict: Allow}
}
