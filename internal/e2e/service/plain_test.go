package service

import (
	"net"
	"os"
	"testing"

	"sallyport/internal/testenv"
)

func TestAPassedSocketOffLoopbackNeedsTLSOrPlainHTTP(t *testing.T) {
	origin, home := testenv.NewOrigin(t, nil), testenv.NewHome(t)
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4zero})
	testenv.Check(t, err)
	socket, err := listener.File()
	testenv.Check(t, err)
	defer func() { _, _ = listener.Close(), socket.Close() }()
	serve := func(flags ...string) *testenv.Process {
		cmd := home.Command(t, append([]string{
			"sh", "-c", `LISTEN_PID=$$ exec "$@"`, "sh", testenv.Sallyport(t), "serve", "--metrics=", "--warm=0",
			"--token-file", home.Write(t, "token", "0123456789abcdef0123456789abcdef"),
			"--policy", home.Write(t, "p.yaml", policyText(t, origin, "shop", "hosts: {read: [app.test]}")),
		}, flags...)...)
		cmd.Env, cmd.ExtraFiles = append(cmd.Env, "LISTEN_FDS=1", "LISTEN_FDNAMES=cdp"), []*os.File{socket}
		return testenv.Start(t, cmd)
	}
	serve().Exits(t, 2, "systemd's socket", "without TLS", "--plain-http")
	plain := serve("--plain-http")
	testenv.Eventually(t, "the start", func() bool { return testenv.HasAll(plain.Output.String(), "listening on") })
}
