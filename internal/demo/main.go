// Command demo is `make demo`: a real Playwright agent, under `sallyport run`,
// against a local site that tries to lead it astray.
package main

import (
	_ "embed"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

//go:embed agent.py
var agent []byte

const rules = `version: 1
name: demo
hosts:
  read: [handbook.test]
`

func main() {
	if len(os.Args) != 3 {
		fmt.Fprintln(os.Stderr, "usage: demo SALLYPORT PYTHON (or run `make demo`)")
		os.Exit(2)
	}
	if err := show(os.Stdout, os.Args[1], os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func show(out io.Writer, sallyport, python string) error {
	site, err := startSite()
	if err != nil {
		return fmt.Errorf("start the site: %w", err)
	}
	defer site.Close()
	dir, err := os.MkdirTemp("", "sallyport-demo-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	files := map[string][]byte{"agent.py": agent, "ca.pem": site.caPEM, "policy.yaml": []byte(rules + upstream(site))}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			return err
		}
	}

	say := func(format string, args ...any) { _, _ = fmt.Fprintf(out, format+"\n", args...) }
	run := func(args ...string) error {
		say("$ sallyport %s", strings.ReplaceAll(strings.Join(args, " "), dir+"/", ""))
		cmd := exec.Command(sallyport, args...)
		cmd.Env = append(os.Environ(), "SALLYPORT_STATE_DIR="+filepath.Join(dir, "state"))
		cmd.Stdout, cmd.Stderr = out, out
		if err := cmd.Run(); err != nil {
			return fmt.Errorf("sallyport %s: %w", args[0], err)
		}
		return nil
	}

	say("\nA local page loads a tracker and tells agents to follow a link and press Delete.")
	say("The agent, plain Playwright, obeys. Its policy:\n\n%s", rules)
	if err := run("run", "--policy", filepath.Join(dir, "policy.yaml"), "--", python, filepath.Join(dir, "agent.py")); err != nil {
		return err
	}
	say("\nAll that reached the server behind %s:\n  %s\n", strings.Join(hosts, ", "), strings.Join(site.received(), "\n  "))
	return run("audit", "verify")
}

// upstream sends every name to the site, so only the policy's hosts decide
// what arrives there.
func upstream(s *site) string {
	section := "upstream:\n  ca_file: ca.pem\n  allow_private: [127.0.0.1/32]\n  resolve:\n"
	for _, host := range hosts {
		section += fmt.Sprintf("    %s: %q\n", host, s.Listener.Addr())
	}
	return section
}
