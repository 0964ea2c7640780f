package install

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"sallyport/internal/run/chromium"
	"sallyport/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

type entry struct {
	name, content string
	mode          fs.FileMode
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// standIn is laid out as a build is, with a small program in the browser's place.
func standIn(t *testing.T, program string, more ...entry) []byte {
	elf, err := os.ReadFile(program)
	must(t, err)
	return zipOf(t, append([]entry{
		{"chrome-linux64/", "", fs.ModeDir | 0o700},
		{"chrome-linux64/chrome", string(elf), fs.ModeSetuid | 0o777},
		{"chrome-linux64/resources.pak", "pak", 0o600},
	}, more...)...)
}

func zipOf(t *testing.T, entries ...entry) []byte {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for _, e := range entries {
		header := &zip.FileHeader{Name: e.name, Method: zip.Deflate}
		header.SetMode(e.mode)
		file, err := w.CreateHeader(header)
		must(t, err)
		_, err = io.WriteString(file, e.content)
		must(t, err)
	}
	must(t, w.Close())
	return archive.Bytes()
}

// offer returns the build whose digest is archive's. A nil handler serves just that.
func offer(t *testing.T, archive []byte, handler http.HandlerFunc) Build {
	if handler == nil {
		handler = sends(archive)
	}
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	mirror := strings.Replace(server.URL, "//", "//user:hunter2@", 1) + "?key=hunter2"
	b, err := Request{Version: "1.2.3.4", SHA256: fmt.Sprintf("%X", sha256.Sum256(archive)), Mirror: mirror, Arch: "amd64"}.Build()
	must(t, err)
	return b
}

func sends(archive []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(archive))
	}
}

func newInstaller(t *testing.T) Installer {
	small := usualLimits
	small.archive, small.unpacked, small.entries = 8<<20, 16<<20, 5
	return Installer{StateDir: t.TempDir(), Out: io.Discard, limits: small}
}

func TestRequestsNameTheirArchive(t *testing.T) {
	digest := fmt.Sprintf("%x", sha256.Sum256(nil))
	for want, r := range map[string]Request{
		"https://m.test/c/1.2.3.4/linux64/chrome-linux64.zip":                     {"1.2.3.4", digest, "https://m.test/c/", false, "amd64"},
		"http://m.test/1.2.3.4/linux-arm64/chrome-headless-shell-linux-arm64.zip": {"1.2.3.4", digest, "http://m.test", true, "arm64"},
		`"stable" is not a full version`:                                          {"stable", digest, "https://m.test", false, "amd64"},
		`"../1.2.3.4" is not a full version`:                                      {"../1.2.3.4", digest, "https://m.test", false, "amd64"},
		"--sha256 needs":                                                          {"1.2.3.4", digest[1:], "https://m.test", false, "amd64"},
		"--mirror needs":                                                          {"1.2.3.4", digest, "file:///srv", false, "amd64"},
		"there is no Chrome for Testing for linux/riscv64":                        {"1.2.3.4", digest, "https://m.test", false, "riscv64"},
	} {
		b, err := r.Build()
		got := fmt.Sprint(err)
		if err == nil {
			got = b.address()
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestInstallPinsAndFetchesOnce(t *testing.T) {
	archive := standIn(t, "/bin/true")
	var fetches atomic.Int32
	b := offer(t, archive, func(w http.ResponseWriter, r *http.Request) {
		fetches.Add(1)
		sends(archive)(w, r)
	})
	var bar strings.Builder
	in := newInstaller(t)
	in.Progress = &bar
	for range 2 {
		_, err := in.Install(t.Context(), b)
		must(t, err)
	}
	if fetches.Load() != 1 || !strings.Contains(bar.String(), "=] 100%") {
		t.Errorf("%d fetches, and the bar %q", fetches.Load(), bar.String())
	}
	choice, err := chromium.Choose("", in.StateDir)
	must(t, err)
	info, err := os.Stat(choice.Path)
	must(t, err)
	if choice.Source != chromium.FromPin || choice.Pin.Build != "1.2.3.4" || info.Mode() != 0o755 {
		t.Errorf("chose %+v, with mode %v", choice, info.Mode())
	}
	if named, err := chromium.Choose(choice.Path, in.StateDir); err != nil || named.Source != chromium.FromPolicy {
		t.Errorf("browser.path does not come first: %+v, %v", named, err)
	}
	must(t, chromium.Unpin(in.StateDir))
	if after, _ := chromium.Choose("", in.StateDir); after.Path == choice.Path || !errors.Is(chromium.Unpin(in.StateDir), chromium.ErrNoPin) {
		t.Error("it is still pinned")
	}
}

func TestABadArchiveChangesNothing(t *testing.T) {
	in, good := newInstaller(t), standIn(t, "/bin/true")
	before, err := in.Install(t.Context(), offer(t, good, nil))
	must(t, err)
	with := func(more ...entry) Build { return offer(t, standIn(t, "/bin/true", more...), nil) }
	other, huge := standIn(t, "/bin/true", entry{name: "chrome-linux64/other"}), make([]byte, 9<<20)
	for _, c := range []struct {
		want  string
		build Build
	}{
		{"so it was not unpacked", offer(t, other, sends(good))},
		{"there is no http://127.0.0.1", offer(t, other, http.NotFound)},
		{"status 403", offer(t, other, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) })},
		{"EOF", offer(t, other, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })},
		{"unexpected EOF", offer(t, other, func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "9") })},
		{"larger than 8 MiB", offer(t, huge, nil)},
		{"larger than 8 MiB", offer(t, huge, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(huge) })},
		{"not a valid zip", offer(t, []byte("<html>"), nil)},
		{"lies outside", with(entry{name: "chrome-linux64/../../escaped"})},
		{"lies outside", with(entry{name: "/escaped"})},
		{"lies outside", with(entry{name: "chrome-linux64x/escaped"})},
		{"is a link", with(entry{"chrome-linux64/link", "..", fs.ModeSymlink | 0o777})},
		{"file exists", with(entry{name: "chrome-linux64/chrome"})},
		{"more than 16 MiB", with(entry{name: "chrome-linux64/a", content: string(huge)}, entry{name: "chrome-linux64/b", content: string(huge)})},
		{"more than 5 entries", with(entry{name: "chrome-linux64/a"}, entry{name: "chrome-linux64/b"}, entry{name: "chrome-linux64/c"})},
		{"has no Chromium", offer(t, zipOf(t, entry{"chrome-linux64/chrome", "#!/bin/sh\n" + before.Path, 0o755}), nil)},
		{"does not run here", offer(t, standIn(t, "/bin/false"), nil)},
	} {
		_, err := in.Install(t.Context(), c.build)
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q and no password", err, c.want)
		}
		after, err := chromium.Pinned(in.StateDir)
		if left, _ := os.ReadDir(chromium.Store(in.StateDir)); err != nil || after.Path != before.Path || len(left) != 2 {
			t.Fatalf("after %q: %v, %s is pinned, and the store holds %v", c.want, err, after.Path, left)
		}
	}
}

func TestAStalledDownloadEndsAndKeepsOthersOutMeanwhile(t *testing.T) {
	in, second := newInstaller(t), make(chan error, 1)
	in.limits.stall = 300 * time.Millisecond
	good := offer(t, standIn(t, "/bin/true"), nil)
	_, err := in.Install(t.Context(), offer(t, nil, func(w http.ResponseWriter, r *http.Request) {
		_, err := in.Install(r.Context(), good)
		second <- err
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}))
	if !strings.Contains(fmt.Sprint(err), "nothing arrived for 300ms") {
		t.Fatalf("the stalled install: %v", err)
	}
	if err := <-second; !strings.Contains(fmt.Sprint(err), "another install is under way") {
		t.Errorf("the second install: %v", err)
	}
}

func TestABrokenPinIsAnErrorUntilItIsInstalledAgain(t *testing.T) {
	in, b := newInstaller(t), offer(t, standIn(t, "/bin/true"), nil)
	folder := filepath.Join(chromium.Store(in.StateDir), b.folder())
	write := func(name, text string) func() error {
		return func() error { return os.WriteFile(filepath.Join(folder, name), []byte(text), 0o644) }
	}
	for _, c := range []struct {
		want   string // empty if the pin still holds
		change func() error
	}{
		{"", write("resources.pak", "pak")},
		{"have changed", write("resources.pak", "PAK")},
		{"have changed", write("libEGL.so", "")},
		{"have changed", func() error { return os.Remove(filepath.Join(folder, "resources.pak")) }},
		{"no such file", func() error { return os.RemoveAll(folder) }},
		{"is damaged", write("../pin.json", "")},
		{"has version 2", write("../pin.json", `{"version": 2}`)},
		{"outside its folder", write("../pin.json", `{"version": 1, "executable": "/bin/true"}`)},
	} {
		_, err := in.Install(t.Context(), b)
		must(t, err)
		must(t, c.change())
		choice, err := chromium.Choose("", in.StateDir)
		if c.want == "" && choice.Source != chromium.FromPin || c.want != "" && !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("chose %q with %v, want %q", choice.Path, err, c.want)
		}
	}
}

func TestRootRunsNoBrowserThatAnotherUserPinned(t *testing.T) {
	in := newInstaller(t)
	_, err := in.Install(t.Context(), offer(t, standIn(t, "/bin/true"), nil))
	must(t, err)
	if os.Geteuid() != 0 || os.Chown(in.StateDir, 54321, 54321) != nil {
		t.Skip("only root can give a folder away")
	}
	_, err = chromium.Choose("", in.StateDir)
	testenv.Contains(t, fmt.Sprint(err), "sudo -u '#54321'")
}
