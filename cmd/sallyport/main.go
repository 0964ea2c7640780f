// Command sallyport runs a browser agent's Chromium in a box with two gates.
package main

import (
	"os"

	"sallyport/internal/agent"
	"sallyport/internal/shim"
	"sallyport/sandbox"
)

func main() {
	becomeHelper()
	os.Exit(execute(os.Args[1:]))
}

// becomeHelper does not return in a process that Sallyport started for one of its own parts.
func becomeHelper() {
	sandbox.Init()
	agent.Init()
	shim.Init()
}
