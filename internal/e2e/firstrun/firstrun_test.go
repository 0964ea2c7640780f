package firstrun

import (
	"archive/zip"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"sallyport/internal/cli/doctor"
	"sallyport/internal/run/chromium"
	"sallyport/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// user has an empty home folder, and nothing on PATH but what is linked there.
type user struct {
	*testing.T
	*testenv.Home
}

func newUser(t *testing.T, programs ...string) user {
	u := user{t, testenv.NewHome(t)}
	for _, program := range programs {
		testenv.Check(u, os.Symlink(program, u.Path(filepath.Base(program))))
	}
	return u
}

// run checks the exit status, and that the output matches each pattern.
func (u user) run(status int, args string, patterns ...string) []byte {
	u.Helper()
	cmd := u.Sallyport(u, strings.Fields(args)...)
	cmd.Env = []string{"HOME=" + u.Dir, "PATH=" + u.Dir, "GORACE=" + os.Getenv("GORACE")}
	out := []byte(testenv.Run(u, cmd, status))
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).Match(out) {
			u.Errorf("sallyport %s does not show %s:\n%s", args, pattern, out)
		}
	}
	return out
}

func TestTheDemoNeedsOnlyABrowser(t *testing.T) {
	u := newUser(t, testenv.Chromium(t))
	out := u.run(0, "demo --yes",
		`a fixed script`, `(?s)agent: saved a draft.*You gave --yes.*€284\.50.*sallyport approve.*Your claim has been submitted`,
		`books: receipts 1, drafts 1, claims 1\.`, `host_not_declared: GET https://collector\.test`,
		`denied_action: GET https://expense\.test/settings/bank`, `Held: 1\n`, `Expected: 3 of 3`, `: whole`)
	if left, _ := filepath.Glob(u.Dir + "/.local/state/sallyport/*"); len(left) > 0 {
		t.Errorf("the demo wrote %v", left)
	}
	if _, err := os.Stat(string(regexp.MustCompile(`/\S*sallyport-demo-\d+`).Find(out))); err == nil {
		t.Error("the demo's folder is still there")
	}
}

func TestWithoutABrowserEachCommandSaysHowToGetOne(t *testing.T) {
	u := newUser(t)
	u.Write(t, "p.yaml", "version: 1\nname: p\nhosts: {read: [a.test]}\n")
	for _, command := range []string{"demo", "doctor --policy p.yaml", "browser status"} {
		u.run(1, command, "(?s)no usable Chromium.*sallyport browser install")
	}
}

func TestDoctorGivesAFixForEachFailure(t *testing.T) {
	u := newUser(t, testenv.HeadlessShell(t))
	for name, text := range map[string]string{
		"good": "", "typo": "hots: {}", "ca": "upstream: {ca_file: good.yaml}", "reviewer": "commits: {reviewer: [/no/such]}",
		"secret": "credentials: [{secret: wiki, host: a.test}]", "browser": "browser: {path: /no/such}",
	} {
		u.Write(t, "policies/"+name+".yaml", "version: 1\nname: p\nhosts: {write: [a.test]}\n"+text)
	}
	u.run(0, "doctor --policy policies/good.yaml", `ok +namespaces`, `(ok|warning) +cgroups`, `ok +state`, `ok +start`, `ok +policy`, `failures: 0`)
	var result struct {
		OK     bool
		Checks []doctor.Finding
	}
	testenv.Check(u, json.Unmarshal(u.run(1, "doctor --json --policy policies",
		`typo\.yaml:4`, `no PEM certificate`, `commits\.reviewer`, `sallyport secret set wiki`, `browser\.path: `), &result))
	if result.OK || doctor.Count(result.Checks, doctor.Failed) != 5 {
		t.Errorf("want 5 failures: %+v", result)
	}
	for _, f := range result.Checks {
		if f.Status == doctor.Failed && f.Fix == "" {
			t.Errorf("no fix for %+v", f)
		}
	}
}

// mirror serves this machine's headless shell, packed as Chrome for Testing packs it, as version 1.2.3.4.
func (u user) mirror() (url, digest string) {
	shell, err := chromium.Find(testenv.HeadlessShell(u))
	testenv.Check(u, err)
	platform := map[string]string{"amd64": "linux64", "arm64": "linux-arm64"}[runtime.GOARCH]
	top, sum := "chrome-headless-shell-"+platform, sha256.New()
	file, err := os.Create(filepath.Join(u.TempDir(), "shell.zip"))
	testenv.Check(u, err)
	archive := zip.NewWriter(io.MultiWriter(file, sum))
	paths, _ := filepath.Glob(filepath.Dir(shell.Path) + "/*.*")
	for _, path := range append(paths, shell.Path) {
		header := &zip.FileHeader{Name: top + "/" + filepath.Base(path)}
		if header.SetMode(0o755); path == shell.Path {
			header.Name = top + "/chrome-headless-shell"
		}
		from, err := os.Open(path)
		testenv.Check(u, err)
		to, err := archive.CreateHeader(header)
		testenv.Check(u, err)
		_, err = io.Copy(to, from)
		testenv.Check(u, errors.Join(err, from.Close()))
	}
	testenv.Check(u, errors.Join(archive.Close(), file.Close()))
	mux := http.NewServeMux()
	mux.HandleFunc("GET /1.2.3.4/"+platform+"/"+top+".zip", func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, file.Name()) })
	server := httptest.NewServer(mux)
	u.Cleanup(server.Close)
	return server.URL, fmt.Sprintf("%x", sum.Sum(nil))
}

func TestAPinnedBrowserIsUsedAndOutOfTheAgentsReach(t *testing.T) {
	u := newUser(t, testenv.Chromium(t))
	url, digest := u.mirror()
	u.run(0, "browser status", `because +it is the first usable Chromium on PATH`, `pinned +no`)
	u.run(2, "browser install 1.2.3.4 --mirror "+url, `--sha256 needs`)
	u.run(0, "browser install 1.2.3.4 --headless-shell --mirror "+url+" --sha256 "+digest, `pinned +yes`)
	var status struct{ Path string }
	testenv.Check(u, json.Unmarshal(u.run(0, "browser status --json", `"source":"pin","pinned":true`, digest), &status))
	u.run(0, "demo", `claims 1\.`)

	script := fmt.Sprintf("echo x > %s/planted || echo kept out", filepath.Dir(status.Path))
	u.Write(t, "agent.sh", script)
	u.run(123, "run --read a.test -- /bin/sh agent.sh", "kept out", "no_browser")
	u.run(0, "browser status", `pinned +yes`)

	testenv.Check(u, exec.Command("/bin/sh", "-c", script).Run())
	u.run(125, "run --read a.test -- /bin/true", `files have changed.*browser unpin`)
	u.run(0, "browser unpin", "unpinned")
	u.run(123, "run --read a.test -- /bin/true", "no_browser")
}

func TestAnEndlessCAFileStopsARunBeforeItsAgent(t *testing.T) {
	u := newUser(t)
	u.Write(t, "p.yaml", fmt.Sprintf("version: 1\nname: p\nhosts: {read: [a.test]}\nbrowser: {path: %q}\nupstream: {ca_file: /dev/zero}\n", testenv.HeadlessShell(t)))
	u.run(125, "run --policy p.yaml -- /bin/true", "upstream.ca_file: /dev/zero is larger than 16 MB")
}
