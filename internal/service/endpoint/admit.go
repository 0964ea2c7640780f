package endpoint

import (
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"slices"
	"strings"

	"sallyport/policy"
)

// Admission says who may use an endpoint besides our own user and root on loopback.
type Admission struct {
	Token   string   // "" admits nobody by token
	Groups  []string // numeric ids of groups whose members are admitted on loopback
	Fix     string   // what a refused user should do
	Refused func(policy.Decision)
	Peers   *Namespace // the listener's, if that is not ours
}

// admittedRequest is an admitted request.
type admittedRequest struct {
	path      []string // segments, without the token
	tokenPath string   // "/TOKEN" if the path held it: addresses in the answer then need it too
	caller    Caller
	inode     uint32 // of the peer's socket; 0 if that is not on this machine
}

func segments(r *http.Request) []string {
	return strings.FieldsFunc(r.URL.Path, func(c rune) bool { return c == '/' })
}

func (a Admission) admit(r *http.Request) (admittedRequest, *policy.Decision) {
	v := admittedRequest{path: segments(r), caller: Caller{Name: "a holder of the token"}}
	if at := slices.IndexFunc(v.path, a.isToken); at >= 0 {
		v.path, v.tokenPath = slices.Delete(v.path, at, at+1), "/"+a.Token
	}
	hasToken := v.tokenPath != "" || a.isToken(bearer(r))

	if fromPage(r.Header) {
		return v, pageRefusal()
	}
	// A name can be rebound to our address by a page, but a page does not know the token.
	if !hasToken && !literalHost(r.Host) {
		return v, notAdmitted("The Host header is neither an IP address nor localhost.", "Connect to the IP address, or send the token.")
	}
	socket, known := a.Peers.loopbackPeer(r)
	uid := socket.uid
	v.inode = socket.inode
	if known {
		v.caller.Name = UserName(int(uid))
	}
	v.caller.OwnUser = known && (uid == 0 || int(uid) == os.Geteuid())
	switch {
	case v.caller.OwnUser, hasToken, known && inGroup(uid, a.Groups):
		return v, nil
	case known:
		return v, notAdmitted(fmt.Sprintf("User %d is not admitted, and sent no valid token.", uid), a.Fix)
	default:
		return v, notAdmitted("The peer is not a known local user, and sent no valid token.", a.Fix)
	}
}

func bearer(r *http.Request) string {
	if scheme, text, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(text)
	}
	return ""
}

func pageRefusal() *policy.Decision {
	return notAdmitted("A web page may not use this endpoint.", "Connect from a program, and send no Origin header.")
}

// isToken compares digests, so that the time taken tells nothing, not even the length.
func (a Admission) isToken(offered string) bool {
	got, want := sha256.Sum256([]byte(offered)), sha256.Sum256([]byte(a.Token))
	return subtle.ConstantTimeCompare(got[:], want[:]) == 1 && a.Token != ""
}

func fromPage(h http.Header) bool {
	site := h.Get("Sec-Fetch-Site") // an image's request has no Origin
	return len(h.Values("Origin")) > 0 || site != "" && site != "none"
}

func literalHost(header string) bool {
	host, _, err := net.SplitHostPort(header)
	if err != nil {
		host = strings.Trim(header, "[]")
	}
	_, err = netip.ParseAddr(host)
	return err == nil || strings.EqualFold(host, "localhost")
}

func (n *Namespace) loopbackPeer(r *http.Request) (socket peerSocket, known bool) {
	peer, err := netip.ParseAddrPort(r.RemoteAddr)
	local, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	if err != nil || !ok || !peer.Addr().IsLoopback() {
		return socket, false
	}
	socket, err = n.findPeer(peer, local.AddrPort())
	return socket, err == nil
}

func notAdmitted(message, fix string) *policy.Decision {
	return &policy.Decision{Reason: policy.ReasonNotAdmitted, Message: message, Fix: fix}
}

// Refuse answers a request with a reason code, and a text that says what to do.
func Refuse(w http.ResponseWriter, status int, reason policy.Reason, text string) {
	w.Header().Set("Sallyport-Reason", string(reason))
	http.Error(w, fmt.Sprintf("Sallyport refused this (%s): %s", reason, text), status)
}

func refuse(w http.ResponseWriter, status int, d policy.Decision) {
	Refuse(w, status, d.Reason, d.Message+" "+d.Fix)
}
