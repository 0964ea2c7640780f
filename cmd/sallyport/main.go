// Command sallyport runs a browser agent's Chromium in a box with two gates.
package main

import (
	"os"
)

func main() {
	os.Exit(execute(os.Args[1:]))
}
