// Command demo is `make demo`: a real Playwright agent, under `sallyport run`,
// files a claim on a local travel-expense site.
package main

import (
	"context"
	_ "embed"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"sallyport/internal/demo/expenses"
)

//go:embed agent.py
var agent string

const (
	uploads = "allow: {uploads: [receipts]}\n"
	expect  = "Amount (EUR): 284.50\nCost centre: 007\nApprover: Finance office\n"
	receipt = "Hotel du Parc, Lyon\n2 nights with breakfast\nTotal EUR 284.50\n"
)

func main() {
	if len(os.Args) != 3 {
		fmt.Fprintln(os.Stderr, "usage: demo SALLYPORT PYTHON (or run `make demo`)")
		os.Exit(2)
	}
	d := &demo{out: os.Stdout, sallyport: os.Args[1], python: os.Args[2], attended: atTerminal()}
	if err := d.show(); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

type demo struct {
	out               io.Writer
	sallyport, python string
	attended          bool // a person can answer at the terminal
	dir               string
}

func (d *demo) show() error {
	site, err := startSite()
	if err != nil {
		return fmt.Errorf("start the site: %w", err)
	}
	defer site.Close()
	if d.dir, err = os.MkdirTemp("", "sallyport-demo-"); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(d.dir) }()
	if err := d.writeFiles(site); err != nil {
		return err
	}
	d.say("\nAn agent, plain Playwright, files a travel expense on a local site. Its policy:\n\n%s", expenses.Policy+uploads)
	if err := d.runAgent(); err != nil {
		return err
	}
	books := site.Books()
	d.say("\nThe site's own books: receipts %d, drafts %d, claims %d.\n", books.Receipts, books.Drafts, len(books.Claims))
	if err := d.command("report", "last").Run(); err != nil {
		return fmt.Errorf("sallyport report: %w", err)
	}
	d.say("")
	return d.command("audit", "verify").Run()
}

func (d *demo) writeFiles(s *site) error {
	if err := os.Mkdir(d.path("receipts"), 0o700); err != nil {
		return err
	}
	upstream := fmt.Sprintf("upstream: {ca_file: ca.pem, allow_private: [127.0.0.1/32], resolve: {%s: %q}}\n", expenses.Host, s.Listener.Addr())
	for name, content := range map[string]string{
		"agent.py": agent, "ca.pem": string(s.caPEM), "policy.yaml": expenses.Policy + uploads + upstream,
		"claim.yaml": expect, "receipts/hotel.txt": receipt,
	} {
		if err := os.WriteFile(d.path(name), []byte(content), 0o600); err != nil {
			return err
		}
	}
	return nil
}

func (d *demo) runAgent() error {
	run := d.command("run", "--policy", d.path("policy.yaml"), "--expect", d.path("claim.yaml"),
		"--", d.python, d.path("agent.py"), d.path("receipts/hotel.txt"))
	ctx, stop := context.WithCancel(context.Background())
	var answering sync.WaitGroup
	if !d.attended {
		// In a session of its own it has no terminal to ask at.
		run.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGTERM}
		answering.Go(func() { d.answer(ctx) })
	}
	err := run.Run()
	stop()
	answering.Wait()
	if err != nil {
		return fmt.Errorf("sallyport run: %w", err)
	}
	return nil
}

// command shows a command line, and returns it ready to run with its output shown too.
func (d *demo) command(args ...string) *exec.Cmd {
	d.say("$ sallyport %s", strings.ReplaceAll(strings.Join(args, " "), d.dir+"/", ""))
	cmd := d.quiet(args...)
	cmd.Stdout, cmd.Stderr = d.out, d.out
	return cmd
}

func (d *demo) quiet(args ...string) *exec.Cmd {
	cmd := exec.Command(d.sallyport, args...)
	cmd.Env = append(os.Environ(), "SALLYPORT_STATE_DIR="+d.path("state"))
	return cmd
}

func (d *demo) path(name string) string { return filepath.Join(d.dir, name) }

func (d *demo) say(format string, args ...any) { _, _ = fmt.Fprintf(d.out, format+"\n", args...) }
