package bench

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime/pprof"
	"strings"
	"syscall"
	"testing"

	"sallyport/audit"
	"sallyport/audit/encode"
	"sallyport/internal/guard"
	"sallyport/internal/run/chromium"
	"sallyport/internal/run/notice"
	"sallyport/internal/service/metrics"
	"sallyport/internal/state/pemfile"
	"sallyport/internal/state/statedir"
	"sallyport/internal/testenv"
	"sallyport/policy/policyfile"
	"sallyport/proxy"
	"sallyport/proxy/failures"
	"sallyport/proxy/heldwrites"
	"sallyport/proxy/hook"
	"sallyport/proxy/refusalpage"
)

// gateVariable turns the test binary into a network gate, and names its state folder, or is onlyRelay.
const (
	gateVariable = "SALLYPORT_BENCH_GATE"
	onlyRelay    = "relay"
)

const gatePolicy = `version: 1
name: bench
limits: {actions: 100000000}
hosts: {write: [%[1]s]}
actions: [{name: upload, verdict: allow, request: {method: POST, path: /up}}]
upstream: {ca_file: %[2]q, allow_private: [127.0.0.1/32], resolve: {%[1]s: %[3]q}}
`

// startGate runs the network gate in a process of its own. recorded ends it, and counts the requests in its record.
func startGate(b *testing.B, name, origin string, trusted *identity) (gate *proxyProcess, recorded func() int) {
	folder, address, profile := b.TempDir(), freeAddress(b), ""
	testenv.Check(b, os.WriteFile(filepath.Join(folder, "policy.yaml"), fmt.Appendf(nil, gatePolicy, gateHost, trusted.file, origin), 0o600))
	if *profiles != "" {
		testenv.Check(b, os.MkdirAll(*profiles, 0o755))
		profile = filepath.Join(*profiles, filepath.Base(b.Name())+"-"+name+".pprof")
	}
	self, err := os.Executable()
	testenv.Check(b, err)
	cmd := exec.Command(self, address, profile)
	cmd.Env = append(os.Environ(), gateVariable+"="+folder)
	gate = startProxy(b, cmd, address, syscall.SIGTERM)
	return gate, func() int {
		testenv.Check(b, gate.stop())
		files, _ := filepath.Glob(filepath.Join(folder, "runs", "*", "audit.jsonl"))
		if len(files) != 1 {
			b.Fatalf("the gate left the records [%s], want one", strings.Join(files, ", "))
		}
		record, err := os.ReadFile(files[0])
		testenv.Check(b, err)
		return bytes.Count(record, []byte(`"https://`+gateHost+"/"))
	}
}

// startRelay runs a bare tunnel to origin in a process of its own.
func startRelay(b *testing.B, origin string) *proxyProcess {
	self, err := os.Executable()
	testenv.Check(b, err)
	address := freeAddress(b)
	cmd := exec.Command(self, address, origin)
	cmd.Env = append(os.Environ(), gateVariable+"="+onlyRelay)
	return startProxy(b, cmd, address, syscall.SIGKILL)
}

func serveRelay(_, address, origin string) error {
	listener, err := net.Listen("tcp", address)
	if err == nil {
		tunnelAll(listener, origin)
	}
	return err
}

func gateMain(folder string) int {
	serve := serveGate
	if folder == onlyRelay {
		serve = serveRelay
	}
	if err := serve(folder, os.Args[1], os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

// serveGate wires the gate as the supervisor does for a run, and serves until SIGTERM.
func serveGate(folder, address, profile string) error {
	file := filepath.Join(folder, "policy.yaml")
	text, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	p, err := policyfile.Parse(file, text)
	if err != nil {
		return err
	}
	run := statedir.NewRunID()
	record, err := audit.Create(folder, run, encode.Event)
	if err != nil {
		return err
	}
	guards := guard.New(guard.Config{
		Run: run, Policy: p, Record: record, Pictures: folder, Ledger: folder, OwnTraffic: chromium.OwnTraffic,
		Counters: metrics.New().Policy(p.Name), Notices: notice.New(os.Stderr).About(run, p.Name),
	})
	authorities, err := pemfile.Authorities(p.Upstream)
	if err != nil {
		return err
	}
	gate, err := proxy.New(proxy.Config{Policy: p, Authorities: authorities, Arbiter: guards.Arbiter, SpoolDir: folder, Hooks: hook.Set{Refuse: refusalpage.Answer, Failures: &failures.Recent{}, HeldWrites: &heldwrites.Counts{}}})
	if err != nil {
		return err
	}
	if profile != "" {
		out, err := os.Create(profile)
		if err != nil {
			return err
		}
		if err := pprof.StartCPUProfile(out); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM)
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	go func() {
		<-stop
		_ = listener.Close()
	}()
	return errors.Join(gate.Serve(listener), gate.Close(), record.Close())
}
