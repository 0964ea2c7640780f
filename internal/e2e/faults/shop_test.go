package faults

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"sallyport/audit"
	"sallyport/audit/records"
	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
	"sallyport/internal/testenv/operator"
)

// outwait is longer than the product's limits for what does not answer.
const outwait = time.Minute

// shop is an origin, a service in front of it, and its operator. The invariant is checked when its test ends.
type shop struct {
	*operator.Operator
	*cdptest.Serve
	ledger
	origin *origin
	state  string
	paths  atomic.Int64
}

type shopOptions struct {
	http1   bool
	state   string // if not a fresh folder
	lookUp  bool   // the shop is found by DNS, and so is on port 443
	timeout string // commits.timeout
}

func openShop(t *testing.T, options shopOptions) *shop {
	s := newShop(t, options)
	s.serve(t, options)
	return s
}

func newShop(t *testing.T, options shopOptions) *shop {
	addr := "127.0.0.1:0"
	if options.lookUp {
		addr = "127.0.0.1:443"
	}
	s := &shop{origin: newOrigin(t, addr, !options.http1), state: options.state}
	if s.state == "" {
		s.state = filepath.Join(t.TempDir(), "state")
	}
	s.approved, s.forbidden, s.Operator = map[string]string{}, map[string]bool{}, operator.At(t, s.state)
	s.origin.recorded.Store(new(func(path string) bool { return onDisk(s.state, path) }))
	t.Cleanup(func() { s.check(t, s.origin, s.state) })
	return s
}

func (s *shop) policy(t *testing.T, options shopOptions) string {
	pinned := fmt.Sprintf(", resolve: {shop.test: %q}", s.origin.addr)
	if options.lookUp {
		pinned = ""
	}
	return fmt.Sprintf(`version: 1
name: shop
hosts: {write: [shop.test]}
actions: [{name: draft, verdict: allow, request: {path: /drafts/*}}]
commits: {hold: 2m, timeout: %s}
browser: {path: %q}
upstream: {ca_file: %q, allow_private: [127.0.0.1/32]%s}
`, cmp.Or(options.timeout, "5m"), testenv.HeadlessShell(t), s.origin.trust.CAFile(), pinned)
}

func (s *shop) serve(t *testing.T, options shopOptions) {
	s.Serve = cdptest.StartServe(t, s.policy(t, options), "--state-dir", s.state)
}

// visit starts a run, with one page on the shop.
func (s *shop) visit(t *testing.T) *visit {
	t.Helper()
	return s.visitAt(t, s.NewAddress(t))
}

func (s *shop) visitAt(t *testing.T, address string) *visit {
	t.Helper()
	v := &visit{shop: s, client: cdptest.Dial(t, address)}
	mark := s.newPath("/welcome")
	v.page = v.client.NewPage(t, "https://shop.test"+mark)
	testenv.Eventually(t, "the visit is in a record", func() bool {
		runs, _ := records.Runs(s.state)
		for _, run := range runs {
			_ = records.Read(s.state, run, func(e audit.Entry) error {
				if pathOf(e) == mark {
					v.run = run
				}
				return nil
			})
		}
		return v.run != ""
	})
	return v
}

func (s *shop) newPath(folder string) string { return fmt.Sprintf("%s/%d", folder, s.paths.Add(1)) }

// scenes are three runs: one with no question open, one with a press held and one with a request held.
type scenes struct {
	idle           *visit
	press, request *write
}

func (s *shop) stage(t *testing.T) scenes {
	t.Helper()
	idle := s.visit(t)
	idle.send(t, byRule, "").succeeds(t)
	return scenes{idle, s.visit(t).send(t, byPress, ""), s.visit(t).send(t, byRequest, "")}
}

func (c scenes) visits() []*visit { return []*visit{c.idle, c.press.visit, c.request.visit} }

func (c scenes) held() []*write { return []*write{c.press, c.request} }

// tryApprove returns all that the command printed, with its exit status, and may be called from any goroutine.
func (w *write) tryApprove(t *testing.T) (string, int) {
	w.approve(w.path, w.question)
	ctx, cancel := context.WithTimeout(context.Background(), outwait)
	defer cancel()
	cmd := exec.CommandContext(ctx, testenv.Sallyport(t), "approve", "--state-dir", w.state, w.question)
	out, _ := cmd.CombinedOutput()
	return string(out), cmd.ProcessState.ExitCode()
}

// approveLate approves a write that must not leave any more, and expects the operator to be told so.
func (w *write) approveLate(t *testing.T, told ...string) {
	t.Helper()
	w.forbid(w.path)
	out, status := w.tryApprove(t)
	for _, text := range told {
		if strings.Contains(out, text) && status == 1 {
			return
		}
	}
	t.Errorf("a late approval of a %s printed %q and exited with %d, want 1 and one of %q", w.kind, out, status, told)
}

// gone is what `approve` says of a question that has closed.
var gone = []string{"no question", "withdrawn"}

func together(jobs ...func()) {
	var all sync.WaitGroup
	for _, job := range jobs {
		all.Go(job)
	}
	all.Wait()
}
