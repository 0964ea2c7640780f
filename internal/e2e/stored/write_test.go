package stored

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
	"sallyport/internal/testenv/operator"
)

// write has an earlier program store every format in the machine's home.
func (m machine) write(release string) {
	m.t.Run("write", func(t *testing.T) {
		m.t = t
		t.Setenv("SALLYPORT_TEST_BINARY", release)
		set := m.Sallyport(t, "secret", "set", "shop")
		set.Stdin = strings.NewReader(password + "\n")
		testenv.Run(t, set, 0)
		token, err := m.Sallyport(t, strings.Fields("token create laptop --policy shop --role author --daily-cap 50")...).Output()
		testenv.Check(t, err)
		m.Write(t, "token", string(token))
		m.installBuild()

		s := m.serve(10)
		m.writeRun(s)
		call, end := m.connectMCP(s)
		call("browser_open", map[string]any{"url": shop + "/"})
		call("browser_replay", goal)
		call("browser_open", map[string]any{"url": shop + "/offers"})
		testenv.Contains(t, call("browser_remember", goal), "Remembered 1 step")
		end()
		s.Stop(t)
	})
	if keep := os.Getenv("SALLYPORT_TEST_KEEP"); keep != "" {
		testenv.Check(m.t, os.CopyFS(keep, os.DirFS(m.Dir)))
	}
}

// writeRun leaves a record with a sign-in, a declined order and six retries.
func (m machine) writeRun(s *cdptest.Serve) {
	browser, person := s.Connect(m.t), operator.At(m.t, m.State())
	tab := browser.NewPage(m.t, "")
	tab.Must(m.t, "Emulation.setDeviceMetricsOverride", cdptest.Params{"width": 320, "height": 120, "deviceScaleFactor": 1, "mobile": false})
	m.signIn(tab)
	testenv.Eventually(m.t, "the sign-in has landed", func() bool {
		path, _ := tab.TryEval(`document.readyState + location.pathname`)
		return path == "complete/session"
	})
	tab.Navigate(m.t, shop+"/")
	tab.AwaitPaint(m.t)
	m.fill(tab, "item", "green tea")
	pressed := tab.StartClick(tab.Middle(m.t, "#pay"))
	person.Decline(person.Await(nil).ID)
	<-pressed
	retry(tab, 6)
	_, _ = browser.Call("Browser.close", nil) // The reply may be lost with the connection.
	browser.Close()
	s.WaitRecord(m.t, func(l cdptest.Line) bool { return l.Type == "run_end" })
}

func (m machine) installBuild() {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for name, content := range buildFiles(m.t) {
		header := &zip.FileHeader{Name: "chrome-linux64/" + name}
		header.SetMode(0o755)
		file, err := archive.CreateHeader(header)
		testenv.Check(m.t, err)
		_, _ = file.Write(content) // It is in memory.
	}
	testenv.Check(m.t, archive.Close())
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(packed.Bytes()) }))
	defer mirror.Close()
	m.run(fmt.Sprintf("browser install 1.2.3.4 --mirror %s --sha256 %x", mirror.URL, sha256.Sum256(packed.Bytes())))
}
