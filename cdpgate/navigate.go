package cdpgate

import (
	"slices"
	"strings"

	"sallyport/cdpgate/wire"
	"sallyport/policy"
)

type addressed struct {
	URL string `json:"url"`
}

var schemeRefusal = refusal(policy.ReasonScheme,
	"Only about:blank and web, data and blob addresses can be opened.", "Open an https address on a declared host.")

// isWeb includes http: the network gate redirects that to https, or shows a page that says why not.
// It tests the raw prefix, since URL parsers disagree about odd spellings.
func isWeb(url string) bool { return startsWith(url, "https://", "http://") }

// isMadeUp is true for an address whose content comes from whoever wrote it, and from no server or file.
func isMadeUp(url string) bool {
	return startsWith(url, "data:", "blob:https://", "blob:http://", "blob:null/")
}

func isBlank(url string) bool {
	page := url[:strings.IndexAny(url+"#", "#?")]
	return strings.EqualFold(page, "about:blank") || strings.EqualFold(page, "about:srcdoc")
}

func startsWith(url string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool {
		return strings.EqualFold(url[:min(len(url), len(prefix))], prefix)
	})
}

func trimAddress(url string) string { return strings.Trim(url, " \t\r\n") }

// mayOpen refuses the command unless url is one that a page may be sent to.
func (cmd *command) mayOpen(url string) bool {
	if url = trimAddress(url); !isWeb(url) && !isBlank(url) && !isMadeUp(url) {
		cmd.refuseAt(url, schemeRefusal)
		return false
	}
	if isMadeUp(url) {
		cmd.beforeMadeUp()
	}
	cmd.client.gate.config.Arbiter.Note(cmd.attempt(url), "")
	return true
}

func navigate(cmd *command, p addressed) {
	if cmd.mayOpen(p.URL) {
		cmd.open(trimAddress(p.URL), cmd.forward)
	}
}

func createTarget(cmd *command, p addressed) {
	if p.URL == "" {
		p.URL = "about:blank"
	}
	if noRoom := cmd.client.gate.config.NoRoom; noRoom != nil {
		if d := noRoom(); d != nil {
			cmd.refuse(*d)
			return
		}
	}
	// With forTab the answer would name the tab, and its page would be taken for a popup.
	if !cmd.mayOpen(p.URL) || !cmd.edit(wire.Object{"url": p.URL, "forTab": nil}) {
		return
	}
	cmd.open(trimAddress(p.URL), cmd.forwardCreation)
}

// forwardCreation marks the new page as one that a client asked for.
func (cmd *command) forwardCreation() {
	g, answered := cmd.client.gate, make(chan struct{})
	g.mu.Lock()
	g.opening[answered] = true
	g.mu.Unlock()
	cmd.forwardThen(func(m wire.Message) {
		var created targetInfo
		_ = m.Result(&created) // On an error no page was made.
		g.mu.Lock()
		if t := g.targets[created.ID]; t != nil {
			t.requested = true
		}
		delete(g.opening, answered)
		g.mu.Unlock()
		close(answered)
		cmd.relay(m)
	})
}
