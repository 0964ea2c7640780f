package cdpgate

import "regexp"

// These commands put the agent's markup, style or script into a page with no script call or input,
// so each must set the gate listening for the requests that follow.

func editPage(cmd *command) {
	cmd.beforeEdit(false)
	cmd.forward()
}

// editStyle is for a command that can put an address into a style sheet.
func editStyle(cmd *command) {
	cmd.beforeEdit(true)
	cmd.forward()
}

func replaceDocument(cmd *command) {
	cmd.beforeEdit(true)
	handle(setDocumentContent)(cmd)
}

func (cmd *command) beforeEdit(restyles bool) {
	g := cmd.client.gate
	if g.config.Commits == nil {
		return
	}
	g.armed()
	t := g.tabOf(cmd.session)
	if t == nil {
		g.expectRequests()
		return
	}
	t.beforeScript(nil, true)
	if restyles && g.config.Exfiltration.Private() {
		g.mu.Lock()
		defer g.mu.Unlock()
		t.outlets.restyled = true
	}
}

// inertScript is what Playwright and Puppeteer leave in every page, to make a world of their own.
var inertScript = regexp.MustCompile(`^(//# sourceURL=[\w:]+)?$`)

// leaveScript serves the commands that leave a script for documents yet to come. The gate listens
// from now on, armed or not: the page that arms the breaker runs the script before we hear of that page.
func leaveScript(cmd *command, p struct {
	NewDocument string `json:"source"`
	Load        string `json:"scriptSource"`
	Reload      string `json:"scriptToEvaluateOnLoad"`
},
) {
	acts := func(script string) bool { return !inertScript.MatchString(script) }
	if g := cmd.client.gate; g.config.Commits != nil && (acts(p.NewDocument) || acts(p.Load) || acts(p.Reload)) {
		g.mu.Lock()
		g.causes.left = true
		g.mu.Unlock()
		g.followCauses()
	}
	if p.Reload != "" {
		cmd.leaveReloadScript()
	} else {
		cmd.forward()
	}
}

// expectRequests is for when something of the agent's making is about to run.
func (g *Gate) expectRequests() {
	if g.config.Commits != nil && g.config.Exfiltration.GuardActive() {
		g.followCauses()
	}
}
