package cdpgate

import (
	"fmt"
	"strings"

	"sallyport/cdpgate/cookies"
	"sallyport/cdpgate/wire"
	"sallyport/internal/gate/pagestate"
	"sallyport/internal/guard/standin"
	"sallyport/internal/text/plaintext"
	"sallyport/policy"
)

const exposeCookies = "Set browser.expose_cookies: true in the policy if this program may hold the browser's sessions."

var unreadableCookies = refusal(policy.ReasonCDPMethod,
	"The browser sent cookies in a form that the gate cannot read, so the message was withheld.", "Use a supported Chromium.")

// cookieDomains are those whose events tell of requests and responses.
var cookieDomains = wordSet("Audits Fetch Network Preload Storage")

// veilEvent returns an event without HttpOnly values, or nil if it must be withheld.
func (g *Gate) veilEvent(method string, event []byte) []byte {
	if domain, _, _ := strings.Cut(method, "."); g.config.Policy.Browser.ExposeCookies || !cookieDomains[domain] {
		return event
	}
	event, err := g.veil.Hide(event)
	if err != nil {
		g.config.Arbiter.Refuse(Attempt{What: method}, unreadableCookies)
		return nil
	}
	return event
}

// getCookies serves the commands whose replies hold cookies or headers.
func getCookies(cmd *command) {
	g := cmd.client.gate
	if g.config.Commits != nil {
		g.config.Exfiltration.CookiesRead()
	}
	if g.config.Policy.Browser.ExposeCookies {
		cmd.forward()
		return
	}
	cmd.forwardThen(func(m wire.Message) {
		reply, err := g.veil.Hide(m.Readdress(cmd.ID, cmd.client.rootID()))
		if err != nil {
			cmd.refuse(unreadableCookies)
			return
		}
		cmd.answer(reply)
	})
}

// setCookies serves the commands that set one cookie or a list of them.
func setCookies(cmd *command, p struct {
	Cookies []wire.Value `json:"cookies"`
	Context string       `json:"browserContextId"`
},
) {
	single := cmd.Method == "Network.setCookie"
	if single {
		p.Cookies = []wire.Value{cmd.Params}
	}
	var imported pagestate.Import
	kept := []wire.Value{}
	for _, param := range p.Cookies {
		var place cookiePlace
		cookie, fate, err := cmd.client.gate.veil.WriteBack(param)
		if err != nil || wire.Decode(param, &place) != nil {
			cmd.refuse(unreadableParams)
			return
		}
		switch {
		case place == cookiePlace{}: // The browser refuses it.
		case fate == cookies.Imported, fate == cookies.Saved:
			imported.Brought = append(imported.Brought, place.name())
		case fate == cookies.Returned:
			imported.Returned = append(imported.Returned, place.name())
		}
		if fate != cookies.Dropped {
			kept = append(kept, cookie)
		}
	}
	if dropped := len(p.Cookies) - len(kept); dropped > 0 {
		cmd.client.gate.config.Arbiter.Advise(cmd.attempt(""), fmt.Sprintf("Cookies left unset: %d. %s", dropped, standin.Unknown))
	}
	cmd.noteImport(imported, p.Context)
	switch {
	case single && len(kept) == 0:
		cmd.answer(wire.Reply(cmd.ID, cmd.Session, wire.Object{"success": false}))
	case single:
		cmd.Params = kept[0]
		cmd.forward()
	case cmd.edit(wire.Object{"cookies": kept}):
		cmd.forward()
	}
}

// dropStandIns is for the Fetch commands. If it returns false, the command has been refused.
func (cmd *command) dropStandIns(h cookies.Headers) bool {
	changes := h.WithoutStandIns()
	return len(changes) == 0 || cmd.edit(changes)
}

func startTracing(cmd *command, p cookies.Tracing) {
	if part := p.Reveals(); part != "" && !cmd.client.gate.config.Policy.Browser.ExposeCookies {
		cmd.refuse(refusal(policy.ReasonCDPMethod, fmt.Sprintf("A trace with %q could record HttpOnly cookies.", plaintext.Line(part, 100)),
			"Leave that out. "+exposeCookies))
		return
	}
	cmd.forward()
}
