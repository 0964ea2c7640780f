// Package browser starts Chromium in a box whose only ways out are the CDP pipe and
// the connections that it makes to its proxy.
package browser

import (
	"context"
	"io"
	"os"
	"path/filepath"

	"sallyport/sandbox"
)

// Spec says which browser to start, and what it may see.
type Spec struct {
	Executable string   // absolute; the box shows its whole folder
	SPKI       string   // base64 SHA-256 of the network gate's key
	Flags      []string // a client's flags; only those that pass FilterFlags are used
	Env        []string // a client's environment; only what passes FilterEnv is used
	Headed     bool     // draw windows, on a screen that is only in memory
	Profile    string   // host folder that no other browser is using; "" for a fresh profile in memory
	Exchange   string   // host folder in which Start makes downloads/ and uploads/
	StartPage  bool     // open one about:blank

	Commands, Replies *os.File // the browser's ends of the CDP pipe
	Stderr            io.Writer
	BeforeSetUp       func(*os.Process) error // as in sandbox.Spec
}

// Start returns once the browser's process runs. The box's listener accepts its connections to its proxy.
func Start(ctx context.Context, s Spec) (*sandbox.Box, error) {
	view, err := mounts(s)
	if err != nil {
		return nil, err
	}
	return sandbox.Start(ctx, sandbox.Spec{
		Path:        filepath.Join(boxInstall, filepath.Base(s.Executable)),
		Args:        commandLine(s),
		Env:         environment(s),
		Mounts:      view,
		Texts:       managedPolicyFiles(),
		Files:       []*os.File{s.Commands, s.Replies},
		Stderr:      s.Stderr,
		ListenPort:  proxyPort,
		BeforeSetUp: s.BeforeSetUp,
	})
}
