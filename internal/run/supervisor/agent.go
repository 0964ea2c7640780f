package supervisor

import (
	"os/exec"
	"slices"

	"sallyport/internal/run/agentside"
)

// SecretFolders adds the policy's secret files, so that no client can upload them either.
func (s *Setup) SecretFolders() []string {
	return slices.Concat(agentside.SecretFolders(s.StateDir), s.webhookFiles(), s.certificateFiles())
}

// TrustedFiles decide what this run or the next allows.
func (s *Setup) TrustedFiles() []string {
	files := append(agentside.OwnFiles(s.Inputs), s.Policy.Upstream.CAFile)
	if command := s.Policy.Commits.Reviewer; len(command) > 0 {
		program, _ := exec.LookPath(command[0])
		files = append(append(files, program), command[1:]...) // An argument may be its script.
	}
	return files
}

// AgentSide is for an agent that this process starts. backend is the run's Backend, or wraps it.
func (r *Run) AgentSide(backend agentside.RunBackend) *agentside.Side {
	p := r.Policy
	protect := agentside.Protection(r.StateDir, p.Agent, p.Allow.Uploads, r.TrustedFiles())
	protect.Hidden, protect.Substitutes = r.SecretFolders(), r.certificates
	return &agentside.Side{
		RunBackend: backend, StateDir: r.StateDir, Stderr: r.Stderr, Terminal: r.terminal, Notices: r.Notices,
		Section: p.Agent, Tools: p.MCP, Clock: &r.clock, BrowserPath: r.Binary.Path, Protect: protect, Files: &r.files,
		TLSPorts: p.TLSPorts(), Origins: p.Origins(), Authority: r.AgentAuthority(),
	}
}

// AgentAuthority is the certificate, in PEM, behind which the network gate judges the agent's own requests.
func (r *Run) AgentAuthority() []byte { return r.network.AgentAuthority() }

// SayConfinement tells the person what the run confines.
func (r *Run) SayConfinement() {
	r.Notices.Say("run %s, policy %q: %s", r.ID, r.Policy.Name, agentside.Confinement(r.Policy.Agent))
}
