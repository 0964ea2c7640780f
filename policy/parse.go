package policy

import (
	"time"

	"sallyport/policy/internal/syntax"
)

// reader fills in a policy as it walks its file.
type reader struct {
	*syntax.Reader
	policy *Policy
	// sweeping holds the rules that can outrank another: those that hold back every operation on their path.
	sweeping pathIndex[*rule]
}

// Parse reads and checks a policy in YAML or JSON. The file name is used in
// errors, which read "file:line: problem; fix", and to place relative paths.
// [sallyport/policy/policyfile.Parse] calls it with the usual extras.
func Parse(filename string, data []byte, extras Extras) (*Policy, error) {
	r := &reader{Reader: syntax.NewReader(filename), policy: Empty(extras)}
	if len(data) > MaxFileSize {
		r.FailAt(1, "the file is larger than %d MB; split the policy, or use wildcards", MaxFileSize>>20)
	} else if root := r.Document(data, extras.ExplainYAML); r.Err() == nil {
		r.readPolicy(root)
	}
	if r.Err() != nil {
		return nil, r.Err()
	}
	r.policy.Warnings = r.Warnings()
	return r.policy, nil
}

func (r *reader) readPolicy(root syntax.Field) {
	// The version comes first: a later one may have keys that this one lacks.
	for key, value := range r.Pairs(root, "version") {
		if version := value.Named("version"); key.Node().Value == "version" && r.WholeNumber(version) != "1" {
			r.Reject(version, "%s is not a version that this Sallyport reads; write `version: 1`", shown(value.Node().Value))
		}
	}
	top := r.Section(root, "version", "name", "hosts", "queries", "commits", "actions",
		"credentials", "allow", "agent", "limits", "upstream", "browser", "access", "record", "notify", "mcp")
	if !top["version"].Present() {
		r.Reject(root, `"version" is missing; add the line "version: 1"`)
	}
	r.Require(root, top, "name", "hosts")
	r.policy.Name = r.name(top["name"])
	r.readHosts(top["hosts"])
	r.readCommits(top["commits"])
	r.readActions(top["actions"])
	r.readQueries(top["queries"])
	r.readCredentials(top["credentials"])
	r.readAllow(top["allow"])
	r.policy.admitHotReload()
	r.readAgent(top["agent"])
	r.readSettings(top["limits"])
	r.readUpstream(top["upstream"])
	r.readSettings(top["access"], top["mcp"], top["notify"], top["record"])
	browser := r.Section(top["browser"], "path", "profile", "expose_cookies")
	path, profile := r.FilePath(browser["path"]), r.Choice(browser["profile"], "separate", "keep", "fresh")
	r.policy.Browser = Browser{Path: path, KeepProfile: profile == "keep", FreshProfile: profile == "fresh"}
	r.Boolean(browser["expose_cookies"], &r.policy.Browser.ExposeCookies)
}

func (r *reader) readHosts(f syntax.Field) {
	fields := r.Section(f, "read", "write", "assets", "private", "together", "allow_wildcards", "allow_ports")
	table := &r.policy.hosts
	r.Boolean(fields["allow_wildcards"], &table.allowWildcards)
	for item := range r.List(fields["allow_ports"]) {
		text := r.WholeNumber(item)
		port, err := parsePort(text)
		if err != nil {
			r.Reject(item, "%s %v", shown(text), err)
		}
		table.allowPorts[port] = true
	}
	for _, granted := range []right{readRight, writeRight, assetsRight} {
		for item := range r.List(fields[granted.String()]) {
			if err := table.declare(r.hostText(item), granted); err != nil {
				r.Reject(item, "%v", err)
			}
		}
	}
	r.policy.private = siteSet{}
	for item := range r.List(fields["private"]) {
		r.policy.private[site{name: r.declaredSite(item, assetsRight).name}] = true
	}
	r.readHostGroups(fields["together"])
	if table.count == 0 {
		r.Reject(f, "no host is declared; add one, as in `hosts: {read: [docs.example.com]}`")
	}
}

func (r *reader) readCommits(f syntax.Field) {
	fields := r.Section(f, "mode", "timeout", "hold", "reviewer", "pass_steps", "self_approval")
	commits := &r.policy.Commits
	commits.Mode = Mode(r.Choice(fields["mode"], string(ModeAsk), string(ModeRefuse), string(ModeAllow)))
	r.Duration(fields["timeout"], time.Millisecond, &commits.Timeout)
	commits.HoldSet = r.Duration(fields["hold"], 0, &commits.Hold)
	commits.Reviewer = r.policy.extras.ReadReviewer(r.Reader, fields["reviewer"])
	r.Boolean(fields["pass_steps"], &commits.PassSteps)
	r.Boolean(fields["self_approval"], &commits.SelfApproval)
}

func (r *reader) readCredentials(f syntax.Field) {
	for item := range r.List(f) {
		fields := r.Section(item, "secret", "host", "fill")
		r.Require(item, fields, "secret", "host")
		secret, host := r.name(fields["secret"]), r.declaredSite(fields["host"], readRight)
		if host.wildcard() {
			r.Reject(fields["host"], "a secret cannot go to a wildcard; name the host that signs in")
		}
		if err := r.policy.hosts.mayGetSecret(host); err != nil {
			r.Reject(fields["host"], "%v", err)
		}
		credential := Credential{Secret: secret, Host: host.String()}
		r.Boolean(fields["fill"], &credential.Fill)
		r.policy.Credentials = append(r.policy.Credentials, credential)
	}
}

func (r *reader) readAllow(f syntax.Field) {
	fields := r.Section(f, "popups", "websockets", "downloads", "uploads", "permissions")
	hosts := func(a allowance) (names []string, set siteSet) {
		set = siteSet{}
		for item := range r.List(fields[a.key]) {
			s := r.declaredSite(item, a.needs)
			names, set[s] = append(names, s.String()), true
		}
		return names, set
	}
	p := r.policy
	p.Allow.Popups, p.popups = hosts(popupAllowance)
	p.Allow.WebSockets, p.webSockets = hosts(webSocketAllowance)
	p.Allow.Downloads, p.downloads = hosts(downloadAllowance)
	p.Allow.Permissions, p.permissions = hosts(permissionAllowance)
	for item := range r.List(fields["uploads"]) {
		p.Allow.Uploads = append(p.Allow.Uploads, r.FilePath(item))
	}
}

func (r *reader) readSettings(sections ...syntax.Field) {
	for _, f := range sections {
		r.policy.extras.ReadSettings(r.Reader, f, &r.policy.Settings)
	}
}
