package chromium

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func put(t *testing.T, path, text string) string {
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(text), 0o755))
	return path
}

func install(t *testing.T, path string) string {
	put(t, filepath.Join(filepath.Dir(path), "icudtl.dat"), "")
	return put(t, path, "\x7fELF")
}

func TestFindPrefersInOrder(t *testing.T) {
	root := t.TempDir()
	t.Setenv("PATH", root+"/snap:"+root+"/shim:"+root+"/bin")
	t.Setenv("XDG_CACHE_HOME", root+"/cache")
	t.Setenv("PLAYWRIGHT_BROWSERS_PATH", root+"/chosen")
	put(t, root+"/snap/chromium", "#!/bin/sh\nexec /snap/bin/chromium")
	put(t, root+"/shim/chromium", "\x7fELF")
	put(t, root+"/bin/chromium", "#!/bin/sh\nexec $LIBDIR/$APPNAME")
	put(t, root+"/bin/chromium-headless-shell", "#!/bin/sh\n"+root+"/shell/headless \"$@\"")
	must(t, os.Symlink(put(t, root+"/google/google-chrome", "#!/bin/bash\nexec $HERE/chrome"), root+"/bin/google-chrome"))
	order := []string{
		"lib/chromium/chromium", "shell/headless", "google/chrome",
		"chosen/chromium-1000/chrome-linux64/chrome", "chosen/chromium-999/chrome-linux/chrome",
		"cache/ms-playwright/chromium_headless_shell-1260/chrome-headless-shell-linux64/chrome-headless-shell",
	}
	for _, path := range order {
		install(t, filepath.Join(root, path))
	}
	for _, path := range order {
		if got := find(t, "").Path; got != filepath.Join(root, path) {
			t.Fatalf("found %s, want %s", got, path)
		}
		must(t, os.Remove(filepath.Join(root, path)))
	}
	if _, err := Find(""); err == nil || !strings.Contains(err.Error(), "starts a snap") {
		t.Errorf("with only a snap left: %v", err)
	}
}

func TestBadBrowserPathIsNotReplaced(t *testing.T) {
	root := t.TempDir()
	must(t, os.Symlink(put(t, root+"/snap", "\x7fELF"), root+"/chromium"))
	for path, want := range map[string]string{
		root + "/missing":                    "no such file",
		root:                                 "is not a file",
		root + "/chromium":                   "starts a snap",
		put(t, root+"/other", "#!/bin/sh\n"): "neither Chromium nor",
	} {
		if _, err := Find(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", path, err, want)
		}
	}
}

func TestVersion(t *testing.T) {
	withEachBrowser(t, func(t *testing.T, binary Binary) {
		if version, err := binary.Version(t.Context()); err != nil || !strings.Contains(version, "Chrom") {
			t.Errorf("got %q, %v", version, err)
		}
	})
}
