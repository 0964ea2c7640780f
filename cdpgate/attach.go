package cdpgate

import (
	"slices"

	"sallyport/cdpgate/wire"
	"sallyport/policy"
)

type attachParams struct {
	AutoAttach bool `json:"autoAttach"`
	Flatten    bool `json:"flatten"`
}

// Without flatten, commands travel as strings inside other commands, where nothing judges them.
var notFlat = refusal(policy.ReasonCDPMethod, "The gate can only watch flat sessions.", "Pass flatten: true.")

func setAutoAttach(cmd *command, p attachParams) {
	if p.AutoAttach && !p.Flatten {
		cmd.refuse(notFlat)
		return
	}
	cmd.forward()
}

func attachToTarget(cmd *command, p attachParams) {
	if !p.Flatten {
		cmd.refuse(notFlat)
		return
	}
	cmd.forward()
}

func runIfWaiting(cmd *command) {
	cmd.forward()
	cmd.client.gate.letGo(cmd.session)
}

func getTargets(cmd *command) {
	cmd.forwardThen(func(m wire.Message) {
		var all struct {
			Infos []wire.Value `json:"targetInfos"`
		}
		if err := m.Result(&all); err != nil {
			cmd.fail(&wire.Error{Code: wire.CodeServer, Message: err.Error()})
			return
		}
		all.Infos = slices.DeleteFunc(all.Infos, func(raw wire.Value) bool {
			var info targetInfo
			return wire.Decode(raw, &info) != nil || cmd.client.gate.hides(info)
		})
		cmd.answer(wire.Reply(cmd.ID, cmd.Session, all))
	})
}

type contextParams struct {
	Proxy     string   `json:"proxyServer"`
	Bypass    string   `json:"proxyBypassList"`
	Universal []string `json:"originsWithUniversalNetworkAccess"`
	Dispose   bool     `json:"disposeOnDetach"`
}

func createBrowserContext(cmd *command, p contextParams) {
	if len(p.Universal) > 0 {
		cmd.refuse(refusal(policy.ReasonCDPMethod, "A browser context cannot have network rights of its own.", "Remove the option from the agent."))
		return
	}
	g := cmd.client.gate
	if p.Proxy != "" {
		d := g.config.Policy.JudgeProxy(p.Proxy, g.config.AgentProxy)
		if d.Verdict != policy.Allow {
			cmd.refuse(d)
			return
		}
		if d.Message != "" {
			g.config.Arbiter.Advise(cmd.attempt(""), d.Message)
		}
	}
	// Even an allowed proxy is left out: the network gate is what connects to it.
	cmd.Params = wire.Encode(wire.Object{"disposeOnDetach": p.Dispose})
	cmd.forwardThen(func(m wire.Message) {
		var created targetInfo
		if m.Result(&created) != nil {
			cmd.relay(m)
			return
		}
		// The client learns of the context only once its downloads are ours.
		g.link.Send("", "Browser.setDownloadBehavior", g.downloadBehavior(created.Context), func(set wire.Message) {
			if failure := set.Failure(); failure != nil {
				g.link.Send("", "Target.disposeBrowserContext", wire.Object{"browserContextId": created.Context}, nil)
				cmd.fail(failure)
				return
			}
			g.mu.Lock()
			if g.contexts[created.Context] = nil; p.Dispose {
				g.contexts[created.Context] = cmd.client
			}
			g.mu.Unlock()
			cmd.relay(m)
		})
	})
}
