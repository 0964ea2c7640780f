package webhook

import (
	"cmp"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/publicsuffix"

	"sallyport/internal/gate/approval"
)

const formatVersion = 1

var hostAndPort = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^([A-Za-z0-9._-]{1,253}|\[[0-9A-Fa-f:.]{2,45}\])(:[0-9]{1,5})?$`)
})

// notice is all that leaves of a question. Only Site can come from a page.
type notice struct {
	Question string    `json:"question"`
	Run      string    `json:"run"`
	Policy   string    `json:"policy"`
	Kind     string    `json:"kind"`
	Site     string    `json:"site,omitempty"`
	Expires  time.Time `json:"expires"`
	Link     string    `json:"link,omitempty"`
}

type event struct {
	Type      string    `json:"type"`
	Version   int       `json:"version"`
	Timestamp time.Time `json:"timestamp"`
	Data      notice    `json:"data"`
}

func newEvent(q approval.Question, policyName, console string) event {
	n := notice{Question: q.ID, Run: q.Run, Policy: policyName, Kind: q.Kind, Site: site(q), Expires: q.Expires.UTC().Truncate(time.Second)}
	if console != "" {
		n.Link = strings.TrimSuffix(console, "/") + "/questions/" + url.PathEscape(q.ID)
	}
	return event{Type: "question.opened", Version: formatVersion, Timestamp: q.Opened.UTC().Truncate(time.Second), Data: n}
}

// site is a host with its port, or "". What an exfiltration question holds back may be spelt in a subdomain.
func site(q approval.Question) string {
	parts := hostAndPort().FindStringSubmatch(q.Site)
	if parts == nil {
		return ""
	}
	if _, err := netip.ParseAddr(strings.Trim(parts[1], "[]")); err == nil || q.Kind != approval.KindExfiltration {
		return q.Site
	}
	domain, _ := publicsuffix.EffectiveTLDPlusOne(strings.ToLower(parts[1]))
	return domain
}

var slackEscape = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace

var kindWords = map[string]string{
	approval.KindPress:        "A press",
	approval.KindRequest:      "A request",
	approval.KindDialog:       "An OK to a dialog",
	approval.KindSignIn:       "A sign-in",
	approval.KindExfiltration: "A step that may leak data",
}

// forSlack keeps the site out of every text that Slack reads as markup, where even a bare host becomes a link.
func (n notice) forSlack() any {
	type object = map[string]any
	plain := func(text string) object { return object{"type": "plain_text", "text": text, "emoji": false} }
	headline := cmp.Or(kindWords[n.Kind], "A question") + " waits for approval"
	next := "Read it with `sallyport questions`."
	if n.Link != "" {
		next = "<" + slackEscape(n.Link) + "|Open the question>"
	}
	expires := n.Expires.Format("2006-01-02 15:04:05 UTC")
	return object{
		// For notifications, and for receivers that ignore blocks.
		"text":         fmt.Sprintf("%s until %s (policy %s, run %s). %s", headline, expires, slackEscape(n.Policy), n.Run, next),
		"unfurl_links": false,
		"unfurl_media": false,
		"blocks": []object{
			{"type": "header", "text": plain(headline)},
			{"type": "section", "fields": []object{
				plain("Site: " + cmp.Or(n.Site, "not named")), plain("Policy: " + slackEscape(n.Policy)),
				plain("Run: " + n.Run), plain("Question: " + n.Question), plain("Expires: " + expires),
			}},
			{"type": "section", "text": object{"type": "mrkdwn", "text": next, "verbatim": true}},
		},
	}
}
