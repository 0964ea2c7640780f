package cdpgate

import (
	"maps"
	"slices"

	"sallyport/cdpgate/wire"
	"sallyport/policy"
)

const (
	maxWishes    = 4096     // of one browser
	maxWishBytes = 32 << 10 // the longest path fits, however it is escaped
)

// wish is how one session asked for downloads to be handled in one browser context. The browser
// always follows the gate's own setting, and the gate then does what was wished.
type wish struct {
	Behavior string `json:"behavior"`
	Context  string `json:"browserContextId"` // "" for the default one
	Folder   string `json:"downloadPath"`
	Events   bool   `json:"eventsEnabled"`
	from     *session
}

// downloadBehavior is the gate's own setting for a browser context.
func (g *Gate) downloadBehavior(context string) wire.Object {
	params := wire.Object{"behavior": "deny", "eventsEnabled": true}
	if len(g.config.Policy.Allow.Downloads) > 0 {
		params["behavior"], params["downloadPath"] = "allowAndName", g.config.Downloads.Box
	}
	if context != "" {
		params["browserContextId"] = context
	}
	return params
}

func setDownloadBehavior(cmd *command, w wish) {
	g := cmd.client.gate
	w.from = cmd.session
	g.mu.Lock()
	if len(g.wishes) >= maxWishes || len(cmd.Params) > maxWishBytes {
		g.mu.Unlock()
		cmd.refuse(refusal(policy.ReasonLimit, "This download setting is larger than 32 KiB, or the browser already has 4,096.",
			"Name a real folder, and close the contexts and connections that are done."))
		return
	}
	if t := cmd.session.target; t != nil && cmd.Method == "Page.setDownloadBehavior" {
		w.Context = t.info.Context
	}
	var known bool
	if w.Context, known = g.contextKey(w.Context); known {
		g.wishes = append(slices.DeleteFunc(g.wishes, func(old wish) bool {
			return old.from.client == cmd.client && old.Context == w.Context && (old.from == w.from || !old.Events)
		}), w)
	}
	g.mu.Unlock()
	if !known {
		cmd.fail(&wire.Error{Code: wire.CodeServer, Message: "Failed to find browser context"})
		return
	}
	cmd.note("Answered with an empty success: allow.downloads decides each download.")
	cmd.succeed()
}

// contextKey is "" for the default context, whose id clients may or may not give. The caller holds g.mu.
func (g *Gate) contextKey(context string) (key string, known bool) {
	if _, created := g.contexts[context]; created || context == "" {
		return context, true
	}
	for _, t := range g.targets {
		if t.info.Context == context {
			return "", true
		}
	}
	return "", false
}

// wishesFor returns a context's wishes, the newest last. The caller holds g.mu.
func (g *Gate) wishesFor(context string) []wish {
	return slices.DeleteFunc(slices.Clone(g.wishes), func(w wish) bool { return w.Context != context })
}

func disposeBrowserContext(cmd *command, p wish) {
	g := cmd.client.gate
	closes := func(t *tab) bool {
		g.mu.Lock()
		defer g.mu.Unlock()
		return t.page.info.Context == p.Context
	}
	cmd.afterLastWrites(closes, func() {
		g.readForms()
		cmd.forwardThen(func(m wire.Message) {
			if m.Failure() == nil {
				g.forgetContexts(func(id string, _ *client) bool { return id == p.Context })
				g.noteDiscarded(p.Context)
			}
			cmd.relay(m)
		})
	})
}

// forgetContexts drops the contexts that are gone, and the wishes that nobody is left to serve.
func (g *Gate) forgetContexts(gone func(id string, endsWith *client) bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	maps.DeleteFunc(g.contexts, gone)
	g.wishes = slices.DeleteFunc(g.wishes, func(w wish) bool {
		_, known := g.contextKey(w.Context)
		return !known || w.from.client.ctx.Err() != nil
	})
}
