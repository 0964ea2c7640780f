package service

import (
	"encoding/json"
	"net"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
)

func TestRunsShareNothingAndTheLastOnesDrain(t *testing.T) {
	origin := testenv.NewOrigin(t, nil)
	s := cdptest.StartServe(t, policyText(t, origin, "shop", "hosts: {read: [app.test]}"), "--max-runs", "2")
	probes := strings.TrimSuffix(s.MetricsURL, "/metrics")
	first, second := s.Connect(t), s.Connect(t)
	page := first.NewPage(t, "https://app.test/")
	page.Eval(t, `document.cookie = "who=first"; localStorage.who = "first"`)
	if got := second.NewPage(t, "https://app.test/").Eval(t, `document.cookie + localStorage.length`); got != "0" {
		t.Errorf("the second run sees %q of the first", got)
	}
	late := s.NewAddress(t)
	testenv.Contains(t, get(t, http.DefaultClient, late, "Upgrade", "websocket"), "503 limit", "busy")
	testenv.Contains(t, get(t, http.DefaultClient, probes+"/readyz"), "200")

	testenv.Check(t, s.Process.Signal(syscall.SIGTERM))
	s.WaitLog(t, "runs left: 2")
	testenv.Contains(t, get(t, http.DefaultClient, probes+"/readyz"), "503")
	testenv.Contains(t, get(t, http.DefaultClient, probes+"/healthz"), "200")
	testenv.Contains(t, get(t, http.DefaultClient, s.URL+"/json/version"), "503 draining")
	testenv.Contains(t, get(t, http.DefaultClient, late, "Upgrade", "websocket"), "503 draining")
	page.Navigate(t, "https://app.test/while-draining")
	origin.WaitFor(t, func(a testenv.Arrival) bool { return a.Path == "/while-draining" })

	_, _ = first.Call("Browser.close", nil) // The answer may not beat the end.
	s.WaitRecord(t, func(l cdptest.Line) bool { return l.Type == "run_end" && l.Reason == "" })
	s.Stop(t)
	s.WaitRecord(t, func(l cdptest.Line) bool { return l.Type == "run_end" && l.Reason == "draining" })
}

func TestServeSpeaksSystemdsProtocols(t *testing.T) {
	origin, home := testenv.NewOrigin(t, nil), testenv.NewHome(t)
	manager, err := net.ListenPacket("unixgram", "@sallyport-test-manager")
	testenv.Check(t, err)
	defer func() { _ = manager.Close() }()
	hear := func(state string) {
		t.Helper()
		testenv.Check(t, manager.SetReadDeadline(time.Now().Add(testenv.Patience)))
		for message := make([]byte, 512); ; {
			n, _, err := manager.ReadFrom(message)
			testenv.Check(t, err)
			if strings.Contains(string(message[:n]), state) {
				return
			}
		}
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	testenv.Check(t, err)
	socket, err := listener.File()
	testenv.Check(t, err)
	defer func() { _, _ = listener.Close(), socket.Close() }()

	cmd := home.Command(t, "sh", "-c", `LISTEN_PID=$$ exec "$@"`, "sh", testenv.Sallyport(t), "serve", "--metrics=",
		"--log-format", "json", "--audit-stdout", "--drain", "100ms",
		"--policy", home.Write(t, "p.yaml", policyText(t, origin, "shop", "hosts: {read: [app.test]}")))
	cmd.Env = append(cmd.Env, "LISTEN_FDS=1", "LISTEN_FDNAMES=cdp", "NOTIFY_SOCKET=@sallyport-test-manager", "WATCHDOG_USEC=400000")
	var stream testenv.Stream
	cmd.ExtraFiles, cmd.Stdout = []*os.File{socket}, &stream
	serve := testenv.Start(t, cmd)
	hear("READY=1")
	(&cdptest.Serve{URL: "http://" + listener.Addr().String()}).Connect(t).NewPage(t, "https://app.test/activated")
	hear("WATCHDOG=1\nSTATUS=1 of 32 runs")
	testenv.Check(t, serve.Signal(syscall.SIGTERM))
	hear("STOPPING=1")
	log := serve.Exits(t, 0)

	for line := range strings.Lines(log + stream.String()) {
		if !json.Valid([]byte(line)) {
			t.Errorf("not JSON: %s", line)
		}
	}
	testenv.Contains(t, log, "listening on http://"+listener.Addr().String(), `"policy":"shop"`)
	testenv.Contains(t, stream.String(), "https://app.test/activated", `"reason":"draining"`)
}
