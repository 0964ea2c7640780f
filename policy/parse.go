package policy

import (
	"time"
)

// Parse reads and checks a policy in YAML or JSON. The file name is used in
// errors, which read "file:line: problem; fix", and to place relative paths.
func Parse(filename string, data []byte) (*Policy, error) {
	r := &reader{filename: filename, policy: defaults()}
	if len(data) > MaxFileSize {
		r.failAt(1, "the file is larger than %d MB; split the policy, or use wildcards", MaxFileSize>>20)
	} else if root := r.document(data); r.err == nil {
		r.readPolicy(field{node: root})
	}
	if r.err != nil {
		return nil, r.err
	}
	return r.policy, nil
}

func (r *reader) readPolicy(root field) {
	// The version comes first: a later one may have keys that this one lacks.
	for key, value := range r.pairs(root, "version") {
		if version := (field{"version", value}); key.Value == "version" && r.wholeNumber(version) != "1" {
			r.reject(version, "%s is not a version that this Sallyport reads; write `version: 1`", shown(value.Value))
		}
	}
	top := r.section(root, "version", "name", "hosts", "queries", "commits", "actions",
		"credentials", "allow", "agent", "limits", "upstream", "browser", "access", "record", "notify", "mcp")
	if !top["version"].present() {
		r.reject(root, `"version" is missing; add the line "version: 1"`)
	}
	r.require(root, top, "name", "hosts")
	r.policy.Name = r.name(top["name"])
	r.readHosts(top["hosts"])
	r.readCommits(top["commits"])
	r.readActions(top["actions"])
	r.readQueries(top["queries"])
	r.readCredentials(top["credentials"])
	r.readAllow(top["allow"])
	r.policy.admitHotReload()
	r.readAgent(top["agent"])
	r.readLimits(top["limits"])
	r.readUpstream(top["upstream"])
	r.readAccess(top["access"])
	r.readMCP(top["mcp"])
	r.readNotify(top["notify"])
	pictures := r.section(top["record"], "pictures")["pictures"]
	r.policy.Record.Pictures = Pictures(r.choice(pictures, string(PicturesOfActions), string(PicturesOfCommits), string(NoPictures)))
	browser := r.section(top["browser"], "path", "profile", "expose_cookies")
	path, profile := r.filePath(browser["path"]), r.choice(browser["profile"], "separate", "keep", "fresh")
	r.policy.Browser = Browser{Path: path, KeepProfile: profile == "keep", FreshProfile: profile == "fresh"}
	r.boolean(browser["expose_cookies"], &r.policy.Browser.ExposeCookies)
}

func (r *reader) readHosts(f field) {
	fields := r.section(f, "read", "write", "assets", "private", "together", "allow_wildcards", "allow_ports")
	table := &r.policy.hosts
	r.boolean(fields["allow_wildcards"], &table.allowWildcards)
	for item := range r.list(fields["allow_ports"]) {
		text := r.wholeNumber(item)
		port, err := parsePort(text)
		if err != nil {
			r.reject(item, "%s %v", shown(text), err)
		}
		table.allowPorts[port] = true
	}
	for _, granted := range []right{readRight, writeRight, assetsRight} {
		for item := range r.list(fields[granted.String()]) {
			if err := table.declare(r.hostText(item), granted); err != nil {
				r.reject(item, "%v", err)
			}
		}
	}
	r.policy.private = siteSet{}
	for item := range r.list(fields["private"]) {
		r.policy.private[site{name: r.declaredSite(item, assetsRight).name}] = true
	}
	r.readTogether(fields["together"])
	if table.count == 0 {
		r.reject(f, "no host is declared; add one, as in `hosts: {read: [docs.example.com]}`")
	}
}

func (r *reader) readCommits(f field) {
	fields := r.section(f, "mode", "timeout", "hold", "reviewer", "pass_steps", "self_approval")
	commits := &r.policy.Commits
	commits.Mode = Mode(r.choice(fields["mode"], string(ModeAsk), string(ModeRefuse), string(ModeAllow)))
	r.duration(fields["timeout"], time.Millisecond, &commits.Timeout)
	commits.HoldSet = r.duration(fields["hold"], 0, &commits.Hold)
	commits.Reviewer = r.command(fields["reviewer"])
	r.boolean(fields["pass_steps"], &commits.PassSteps)
	r.boolean(fields["self_approval"], &commits.SelfApproval)
}

func (r *reader) readCredentials(f field) {
	for item := range r.list(f) {
		fields := r.section(item, "secret", "host", "fill")
		r.require(item, fields, "secret", "host")
		secret, host := r.name(fields["secret"]), r.declaredSite(fields["host"], readRight)
		if host.wildcard() {
			r.reject(fields["host"], "a secret cannot go to a wildcard; name the host that signs in")
		}
		if err := r.policy.hosts.mayGetSecret(host); err != nil {
			r.reject(fields["host"], "%v", err)
		}
		credential := Credential{Secret: secret, Host: host.String()}
		r.boolean(fields["fill"], &credential.Fill)
		r.policy.Credentials = append(r.policy.Credentials, credential)
	}
}

func (r *reader) readAllow(f field) {
	fields := r.section(f, "popups", "websockets", "downloads", "uploads", "permissions")
	hosts := func(a allowance) (names []string, set siteSet) {
		set = siteSet{}
		for item := range r.list(fields[a.key]) {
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
	for item := range r.list(fields["uploads"]) {
		p.Allow.Uploads = append(p.Allow.Uploads, r.filePath(item))
	}
}

func (r *reader) readAccess(f field) {
	fields, access := r.section(f, "token_file", "groups"), &r.policy.Access
	access.TokenFile = r.filePath(fields["token_file"])
	for item := range r.list(fields["groups"]) {
		access.Groups = append(access.Groups, r.text(item))
	}
	if f.present() && access.TokenFile == "" && len(access.Groups) == 0 {
		r.reject(f, "it names nobody; add token_file or groups, or remove the key to admit those whom serve's flags admit")
	}
}

func (r *reader) readLimits(f field) {
	fields := r.section(f, "memory", "cpus", "pids", "duration", "actions", "retries")
	limits := &r.policy.Limits
	limits.Set.Memory = r.memory(fields["memory"], &limits.Memory)
	limits.Set.CPUs = r.cpus(fields["cpus"], &limits.CPUs)
	limits.Set.PIDs = r.count(fields["pids"], 1, &limits.PIDs)
	limits.Set.Duration = r.duration(fields["duration"], time.Millisecond, &limits.Duration)
	limits.Set.Actions = r.count(fields["actions"], 1, &limits.Actions)
	limits.Set.Retries = r.count(fields["retries"], 0, &limits.Retries)
}
