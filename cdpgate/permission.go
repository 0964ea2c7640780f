package cdpgate

import (
	"strings"

	"sallyport/cdpgate/internal/wire"
	"sallyport/policy"
)

type permissionParams struct {
	Origin      string   `json:"origin"`
	Embedded    string   `json:"embeddedOrigin"`
	Setting     string   `json:"setting"`
	Permissions []string `json:"permissions"`
}

func setPermission(cmd *command, p permissionParams) {
	if p.Setting == "denied" || p.Setting == "prompt" {
		cmd.forward()
		return
	}
	grant(cmd, p)
}

func grantPermissions(cmd *command, p permissionParams) {
	if len(p.Permissions) == 0 {
		cmd.forward()
		return
	}
	grant(cmd, p)
}

// grant passes a grant on for the hosts of allow.permissions alone. A refused one gets an
// empty success, because clients send these unasked and do not start without it.
func grant(cmd *command, p permissionParams) {
	g := cmd.client.gate
	origins := []string{p.Origin}
	if p.Origin == "" { // It means every origin.
		origins = nil
		for _, host := range g.config.Policy.Allow.Permissions {
			if !strings.HasPrefix(host, "*.") {
				origins = append(origins, "https://"+host)
			}
		}
	}
	if len(origins) == 0 {
		g.config.Arbiter.Refuse(cmd.attempt(""), refusal(policy.ReasonPermission,
			"A permission for every site was not granted, since allow.permissions names no host.", "allow: {permissions: [HOST]}"))
	}
	var grants []wire.Value
	for _, origin := range origins {
		params, err := wire.Edit(cmd.Params, wire.Object{"origin": origin})
		if err == nil && cmd.admitsPermission(origin) && (p.Embedded == "" || cmd.admitsPermission(p.Embedded)) {
			grants = append(grants, params)
		}
	}
	if len(grants) == 0 {
		cmd.succeed()
		return
	}
	for _, params := range grants[1:] {
		g.link.Send(cmd.session.id, cmd.Method, params, nil)
	}
	cmd.Params = grants[0]
	cmd.forward()
}

func (cmd *command) admitsPermission(origin string) bool {
	attempt := cmd.attempt(origin)
	attempt.Kind = policy.ReasonPermission
	// A backslash ends the host for Chromium, and not for every parser.
	if strings.ContainsAny(origin, `\@`) {
		attempt.URL = ""
	}
	return cmd.client.gate.config.Arbiter.Admit(attempt).Verdict == policy.Allow
}
