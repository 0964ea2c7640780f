// Command sallyport runs a browser agent's Chromium in a box with two gates.
package main

import "sallyport/internal/cli"

// version is set for a release with -ldflags "-X main.version=...".
var version string

func main() { cli.Main(version) }
