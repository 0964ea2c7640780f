package supervisor

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync/atomic"

	"sallyport/internal/answer/control"
	"sallyport/internal/box/agent"
	"sallyport/internal/state/statedir"
	"sallyport/policy"
)

// secretFolders hold keys, records and control sockets: ours, and those of other Sallyports here.
func (c Config) secretFolders() []string {
	usual, _ := statedir.Usual()
	configured, _ := statedir.Locate("")
	folders := []string{c.StateDir, usual, configured, control.SystemState, os.Getenv("CREDENTIALS_DIRECTORY")}
	return slices.DeleteFunc(folders, func(folder string) bool { return folder == "" })
}

// SecretFolders adds the policy's secret files, so that no client can upload them either.
func (s *Setup) SecretFolders() []string {
	return slices.Concat(s.Config.secretFolders(), s.webhookFiles(), s.certificateFiles())
}

// ownFiles are our executable and the files that we were given.
func (c Config) ownFiles() []string {
	self, _ := os.Executable()
	return append([]string{self}, c.Inputs...)
}

// TrustedFiles decide what this run or the next allows.
func (s *Setup) TrustedFiles() []string {
	files := append(s.ownFiles(), s.Policy.Upstream.CAFile)
	if command := s.Policy.Commits.Reviewer; len(command) > 0 {
		program, _ := exec.LookPath(command[0])
		files = append(append(files, program), command[1:]...) // An argument may be its script.
	}
	return files
}

func (c Config) protection(section policy.Agent, uploads, frozen []string) agent.Protection {
	// Only a folder that exists can be hidden, and another run may start to use this one.
	// If we cannot make it, nor can that run.
	home, _ := os.UserHomeDir() // An account such as nobody has none.
	_, noHome := os.Stat(home)
	if usual, err := statedir.Usual(); err == nil && noHome == nil && home != "/" {
		_ = os.MkdirAll(usual, 0o700)
	}
	uploads = slices.DeleteFunc(slices.Clone(uploads), func(folder string) bool { _, err := os.Stat(folder); return err != nil })
	return agent.Protection{
		Read: append(uploads, section.Read...), Write: section.Write,
		Hidden: c.secretFolders(), Frozen: frozen, Visible: []string{filepath.Join(c.StateDir, "preload")},
	}
}

// agentSide is for an agent that this process starts.
func (r *Run) agentSide(house gatehouse) *agentSide {
	p := r.Policy
	side := &agentSide{
		gatehouse: house, config: r.Config, section: p.Agent, tlsPorts: p.TLSPorts(), origins: p.Origins(), tools: p.MCP, notices: r.Notices, files: &r.files,
		authority: r.network.AgentAuthority(), clock: &r.clock, browser: r.Binary.Path, protect: r.protection(p.Agent, p.Allow.Uploads, r.TrustedFiles()),
	}
	side.protect.Hidden, side.protect.StandIns = r.SecretFolders(), r.certificates
	return side
}

// agentFiles keeps downloads and uploads to what the agent itself may write and read. Without an agent, it permits all.
type agentFiles struct{ atomic.Pointer[agent.Files] }

func (a *agentFiles) permits(path string, write bool) bool {
	files := a.Load()
	return files == nil || files.Permits(path, write)
}
