// Package cli holds the commands: their flags, output and exit statuses.
package cli

import (
	"os"

	"sallyport/internal/box/agent"
	"sallyport/internal/run/processes"
	"sallyport/internal/run/shim"
	"sallyport/internal/run/terminal"
	"sallyport/sandbox"
)

// Main runs the command line, and exits. release is "" for a build that is none.
func Main(release string) {
	becomeHelper()
	version = release
	os.Exit(execute(os.Args[1:]))
}

// becomeHelper does not return in a process that Sallyport started for one of its own parts.
func becomeHelper() {
	sandbox.Init()
	agent.Init()
	processes.Init()
	terminal.Init()
	shim.Init()
}
