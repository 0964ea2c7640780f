package cdpgate

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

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

func setPermission(cmd *command, p permissionParams) {
	cmd.orderPermission(p, string(p.Permission)+" "+p.Embedded, p.Setting != "denied" && p.Setting != "prompt")
}

func grantPermissions(cmd *command, p permissionParams) {
	cmd.orderPermission(p, "", len(p.Permissions) > 0)
}

func resetPermissions(cmd *command, p permissionParams) {
	g := cmd.client.gate
	context := g.permissionContext(p.Context)
	g.permissions.drop(func(o *permissionOrder) bool { return o.context == context })
	cmd.forward()
}

// orderPermission gives a refused grant an empty success, because clients send these unasked and do not start without it.
func (cmd *command) orderPermission(p permissionParams, subject string, grants bool) {
	g := cmd.client.gate
	if grants && !cmd.mayGrant(p) {
		cmd.succeed()
		return
	}
	order := &permissionOrder{
		session: cmd.session, method: cmd.Method, params: bytes.Clone(cmd.Params),
		context: g.permissionContext(p.Context), subject: subject, grants: grants,
	}
	if p.Origin != "" {
		order.origin = cmp.Or(originOf(p.Origin), p.Origin)
	}
	// The answer to a grant for every origin is Chromium's answer to that grant for one that no page can have.
	if grants && p.Origin == "" && !cmd.edit(wire.Object{"origin": "https://" + randomName() + ".invalid"}) {
		return
	}
	if !g.keepPermission(order) {
		cmd.refuse(refusal(policy.ReasonLimit, "A browser keeps at most 4,096 settings of permissions, of 8 KiB each.", "Reset the permissions first."))
		return
	}
	cmd.forwardThen(func(m wire.Message) {
		g.permissions.settle(order, m.Failure() == nil)
		cmd.relay(m)
	})
}

func (cmd *command) mayGrant(p permissionParams) bool {
	g := cmd.client.gate
	if p.Origin == "" && len(g.config.Policy.Allow.Permissions) == 0 {
		g.config.Arbiter.Refuse(cmd.attempt(""), refusal(policy.ReasonPermission,
			"A permission for every site was not granted, since allow.permissions names no host.", "allow: {permissions: [HOST]}"))
		return false
	}
	return !slices.ContainsFunc([]string{p.Origin, p.Embedded}, func(origin string) bool {
		return origin != "" && !g.admitsPermission(cmd.attempt(origin))
	})
}

func (g *Gate) admitsPermission(attempt Attempt) bool {
	attempt.Kind = policy.ReasonPermission
	// A backslash ends the host for Chromium, and not for every parser.
	if strings.ContainsAny(attempt.URL, `\@`) {
		attempt.URL = ""
	}
	return g.config.Arbiter.Admit(attempt).Verdict == policy.Allow
}

func (g *Gate) permissionContext(id string) string {
	g.mu.Lock()
	defer g.mu.Unlock()
	if key, known := g.contextKey(id); known {
		return key
	}
	return id
}
