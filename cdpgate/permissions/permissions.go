// Package permissions lets a client grant permissions, such as the location, only to the hosts of allow.permissions.
package permissions

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"sallyport/cdpgate"
	"sallyport/cdpgate/contexts"
	"sallyport/cdpgate/internal/frames"
	"sallyport/cdpgate/internal/page"
	"sallyport/cdpgate/wire"
	"sallyport/policy"
)

type permissionParams struct {
	Context     string     `json:"browserContextId"`
	Origin      string     `json:"origin"`
	Embedded    string     `json:"embeddedOrigin"`
	Setting     string     `json:"setting"`
	Permissions []string   `json:"permissions"`
	Permission  wire.Value `json:"permission"`
}

// Install judges the commands that set permissions.
func Install(g *cdpgate.Gate, registry *contexts.Registry) {
	k := &keeper{gate: g, contexts: registry}
	g.Hooks.Handle("Browser.grantPermissions Browser.resetPermissions Browser.setPermission", k.onCommand)
	g.Hooks.Attached.Add(func(a cdpgate.Attached) {
		if info := a.Session.Info(); a.Session.Peer() == nil {
			k.expectDocument(a.Session, info.ID, info.URL)
		}
	})
	g.Hooks.Document.Add(func(d cdpgate.Document) { k.expectDocument(d.Session, d.ID, d.URL) })
	g.Hooks.Event.Add(func(e cdpgate.Event) {
		if e.Method == "Page.frameStartedNavigating" {
			cdpgate.On(e, func(p frames.StartedNavigation) { k.expectDocument(e.Session, p.Frame, p.URL) })
		}
	})
	g.Hooks.ClientEvent.Add(func(e cdpgate.Event, next func()) {
		k.expectRedirected(e)
		next()
	})
}

func (k *keeper) onCommand(cmd *cdpgate.Command, next func()) {
	var p permissionParams
	if !cmd.Decode(&p) {
		return
	}
	o := &order{session: cmd.Session(), method: cmd.Method(), params: bytes.Clone(cmd.Params()), context: p.Context}
	if key, known := k.contexts.Key(p.Context); known {
		o.context = key
	}
	switch cmd.Method() {
	case "Browser.resetPermissions":
		k.drop(func(old *order) bool { return old.context == o.context })
		next()
		return
	case "Browser.setPermission":
		o.subject, o.grants = string(p.Permission)+" "+p.Embedded, p.Setting != "denied" && p.Setting != "prompt"
	default:
		o.grants = len(p.Permissions) > 0
	}
	if o.grants && !k.mayGrant(cmd, p) {
		cmd.Succeed() // Clients send these unasked, and do not start without a success.
		return
	}
	if p.Origin != "" {
		o.origin = cmp.Or(originOf(p.Origin), p.Origin)
	}
	// The answer to a grant for every origin is Chromium's answer to that grant for one that no page can have.
	if o.grants && p.Origin == "" && !cmd.Edit(wire.Object{"origin": "https://" + page.RandomName() + ".invalid"}) {
		return
	}
	if !k.keep(o) {
		cmd.Refuse(cdpgate.Refusal(policy.ReasonLimit, "A browser keeps at most 4,096 settings of permissions, of 8 KiB each.", "Reset the permissions first."))
		return
	}
	cmd.OnReply(func(m wire.Message, relay func(wire.Message)) {
		k.settle(o, m.Failure() == nil)
		relay(m)
	})
	next()
}

func (k *keeper) mayGrant(cmd *cdpgate.Command, p permissionParams) bool {
	if p.Origin == "" && len(k.gate.Policy.Allow.Permissions) == 0 {
		k.gate.Arbiter.Refuse(cmd.Attempt(""), cdpgate.Refusal(policy.ReasonPermission,
			"A permission for every site was not granted, since allow.permissions names no host.", "allow: {permissions: [HOST]}"))
		return false
	}
	return !slices.ContainsFunc([]string{p.Origin, p.Embedded}, func(origin string) bool {
		return origin != "" && !k.admits(cmd.Attempt(origin))
	})
}

func (k *keeper) admits(attempt cdpgate.Attempt) bool {
	attempt.Kind = policy.ReasonPermission
	// A backslash ends the host for Chromium, and not for every parser.
	if strings.ContainsAny(attempt.URL, `\@`) {
		attempt.URL = ""
	}
	return k.gate.Arbiter.Admit(attempt).Verdict == policy.Allow
}
