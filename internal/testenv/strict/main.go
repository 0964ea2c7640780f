// Command strict is `go test` in strict mode: a missing program fails a test, and so does a skip that package skips does not allow.
package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"

	"sallyport/internal/testenv/skips"
)

func main() {
	if err := goTest(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "FAIL:", err)
		os.Exit(1)
	}
}

func goTest(args []string) error {
	cmd := exec.Command("go", slices.Concat([]string{"test"}, args, []string{"-json"})...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "SALLYPORT_TEST_STRICT=1"), os.Stderr
	events, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	t := tally{out: os.Stdout, verbose: slices.Contains(args, "-v"), find: skips.Find}
	return errors.Join(t.read(events), cmd.Wait())
}
