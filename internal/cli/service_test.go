package cli

import (
	"bufio"
	"fmt"
	"net"
	"testing"
	"time"

	"sallyport/internal/run/supervisor"
	"sallyport/internal/service/endpoint"
	"sallyport/internal/service/metrics"
	"sallyport/internal/service/server"
	"sallyport/internal/testenv"
)

func TestABodyThatNeverComesHoldsNoProbeOrScrape(t *testing.T) {
	listener, err := net.Listen("tcp", freePort)
	testenv.Check(t, err)
	config := supervisor.Config{StateDir: t.TempDir(), Stderr: t.Output(), Metrics: metrics.New()}
	unloaded, err := server.New(config, server.Options{})
	testenv.Check(t, err)
	defer unloaded.Close()
	routes := withHealth(metricsRoutes(config), unloaded)
	defer endpoint.Listen(listener, routes)()
	for path, want := range map[string]string{"/metrics": "200", "/healthz": "200", "/readyz": "503", "/other": "404"} {
		conn, err := net.Dial("tcp", listener.Addr().String())
		testenv.Check(t, err)
		testenv.Check(t, conn.SetDeadline(time.Now().Add(testenv.Patience)))
		_, err = fmt.Fprintf(conn, "GET %s HTTP/1.1\r\nHost: localhost\r\nContent-Length: 5\r\n\r\n", path)
		testenv.Check(t, err)
		status, err := bufio.NewReader(conn).ReadString('\n')
		testenv.Check(t, err)
		testenv.Contains(t, status, want)
		_ = conn.Close()
	}
}
