package agentside

import (
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"

	"sallyport/internal/answer/control"
	"sallyport/internal/box/agent"
	"sallyport/internal/state/statedir"
	"sallyport/policy"
)

// SecretFolders hold keys, records and control sockets: ours, and those of other Sallyports here.
func SecretFolders(stateDir string) []string {
	usual, _ := statedir.Usual()
	configured, _ := statedir.Locate("")
	folders := []string{stateDir, usual, configured, control.SystemState, os.Getenv("CREDENTIALS_DIRECTORY")}
	return slices.DeleteFunc(folders, func(folder string) bool { return folder == "" })
}

// OwnFiles are our executable and the files that we were given.
func OwnFiles(inputs []string) []string {
	self, _ := os.Executable()
	return append([]string{self}, inputs...)
}

// Protection says what the agent may read and write, what is hidden from it, and which files it may not change.
func Protection(stateDir string, section policy.Agent, uploads, frozen []string) agent.Protection {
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
		Hidden: SecretFolders(stateDir), Frozen: frozen, Visible: []string{filepath.Join(stateDir, "preload")},
	}
}

// Files keeps downloads and uploads to what the agent itself may write and read. Without an agent, it permits all.
type Files struct{ atomic.Pointer[agent.Files] }

// Permits reports whether the agent itself could read or write a path.
func (a *Files) Permits(path string, write bool) bool {
	files := a.Load()
	return files == nil || files.Permits(path, write)
}
