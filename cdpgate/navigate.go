package cdpgate

import (
	"cmp"
	"slices"
	"strings"

	"sallyport/cdpgate/wire"
	"sallyport/policy"
)

// Opening is a command that opens an address.
type Opening struct {
	Command *Command
	Address string
}

type addressed struct {
	URL string `json:"url"`
}

var schemeRefusal = Refusal(policy.ReasonScheme,
	"Only about:blank and web, data and blob addresses can be opened.", "Open an https address on a declared host.")

// IsWeb includes http: the network gate redirects that to https, or shows a page that says why not.
// It tests the raw prefix, since URL parsers disagree about odd spellings.
func IsWeb(url string) bool { return startsWith(url, "https://", "http://") }

// IsMadeUp is true for an address whose content comes from whoever wrote it, and from no server or file.
func IsMadeUp(url string) bool {
	return startsWith(url, "data:", "blob:https://", "blob:http://", "blob:null/")
}

// IsBlank is true for about:blank and about:srcdoc.
func IsBlank(url string) bool {
	page := url[:strings.IndexAny(url+"#", "#?")]
	return strings.EqualFold(page, "about:blank") || strings.EqualFold(page, "about:srcdoc")
}

func mayShow(url string) bool { return IsWeb(url) || IsBlank(url) || IsMadeUp(url) }

func startsWith(url string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool {
		return strings.EqualFold(url[:min(len(url), len(prefix))], prefix)
	})
}

// open calls next if url is one that a page may be sent to, and no feature refuses.
func (cmd *Command) open(url string, next func()) {
	if url = strings.Trim(url, " \t\r\n"); !mayShow(url) {
		cmd.refuseAt(url, schemeRefusal)
		return
	}
	if t := cmd.Tab(); t != nil && IsMadeUp(url) && cmd.Method() == "Page.navigate" {
		t.madeUp.Store(true)
	}
	g := cmd.peer.gate
	g.Arbiter.Note(cmd.Attempt(url), "")
	g.Hooks.Open.run(Opening{cmd, url}, next)
}

func navigate(cmd *Command, p addressed) { cmd.open(p.URL, cmd.forward) }

func createTarget(cmd *Command, p addressed) {
	url := cmp.Or(p.URL, "about:blank")
	cmd.open(url, func() {
		// With forTab the answer would name the tab, and its page would be taken for a popup.
		if !cmd.edit(wire.Object{"url": url, "forTab": nil}) {
			return
		}
		created := cmd.peer.gate.expectTarget()
		cmd.forwardThen(func(m wire.Message) {
			var page TargetInfo
			_ = m.Result(&page) // On an error no page was made.
			created(page.ID)
			cmd.relay(m)
		})
	})
}
