package service

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func write(t *testing.T, path, text string) string {
	t.Helper()
	testenv.Check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// policyText sends every host of these tests to the origin; rest says which are declared.
func policyText(t *testing.T, origin *testenv.Origin, name, rest string) string {
	return fmt.Sprintf("version: 1\nname: %s\nbrowser: {path: %q}\n%s\n%s", name, testenv.HeadlessShell(t), rest,
		origin.Upstream("app.test", "gone.test", "denied.test", "new.test"))
}

// reload returns once serve has printed a line with this text.
func reload(t *testing.T, s *cdptest.Serve, text string) {
	t.Helper()
	testenv.Check(t, s.Process.Signal(syscall.SIGHUP))
	s.WaitLog(t, text)
}

// get gives the status, the reason code and the body on one line.
func get(t *testing.T, client *http.Client, url string, header ...string) string {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, strings.Replace(url, "ws://", "http://", 1), nil)
	testenv.Check(t, err)
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	if host := request.Header.Get("Host"); host != "" {
		request.Host = host
	}
	response, err := client.Do(request)
	testenv.Check(t, err)
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	testenv.Check(t, err)
	return fmt.Sprintf("%d %s %s", response.StatusCode, response.Header.Get("Sallyport-Reason"), body)
}
