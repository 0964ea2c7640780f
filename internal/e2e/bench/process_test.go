package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sallyport/internal/run/chromium"
	"sallyport/internal/testenv"
)

// browserFlags returns the guarded browser's flags, less those that tie it to its box.
func browserFlags(b *testing.B, supervisor int) []string {
	for queue := []string{fmt.Sprint(supervisor)}; len(queue) > 0; queue = queue[1:] {
		// Chromium rewrites its command line with spaces in place of NULs.
		line, _ := os.ReadFile("/proc/" + queue[0] + "/cmdline")
		args := strings.Fields(strings.ReplaceAll(string(line), "\x00", " "))
		// The shim has the client's flags only.
		if slices.Contains(args, "--remote-debugging-pipe") && strings.Contains(string(line), "--proxy-server=") {
			return slices.DeleteFunc(args, func(arg string) bool {
				name, _, _ := strings.Cut(arg, "=")
				return !strings.HasPrefix(arg, "--") || slices.Contains([]string{"--proxy-server", "--proxy-bypass-list",
					"--user-data-dir", "--ignore-certificate-errors-spki-list", "--no-startup-window"}, name)
			})
		}
		lists, _ := filepath.Glob("/proc/" + queue[0] + "/task/*/children")
		for _, list := range lists {
			children, _ := os.ReadFile(list)
			queue = append(queue, strings.Fields(string(children))...)
		}
	}
	b.Fatal("found no browser beneath the supervisor")
	return nil
}

// unwrapped skips the distribution's wrapper script and the flags that it adds, as the guard does.
func unwrapped(b *testing.B, binary string) string {
	found, err := chromium.Find(binary)
	testenv.Check(b, err)
	return found.Path
}
