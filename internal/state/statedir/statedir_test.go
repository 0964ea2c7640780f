package statedir

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestResolveTakesTheFirstSettingAndMakesAPrivateFolder(t *testing.T) {
	root := t.TempDir()
	t.Chdir(root)
	t.Setenv("SALLYPORT_STATE_DIR", root+"/own")
	t.Setenv("STATE_DIRECTORY", root+"/service:"+root+"/second")
	t.Setenv("XDG_STATE_HOME", root+"/xdg")
	t.Setenv("HOME", root+"/home")
	expect := func(flag, want string) {
		t.Helper()
		got, err := Resolve(flag)
		if err != nil || got != filepath.Join(root, want) {
			t.Fatalf("got %q, %v; want %s", got, err, want)
		}
		if info, err := os.Stat(got); err != nil || info.Mode().Perm() != 0o700 {
			t.Fatal(info, err)
		}
	}
	expect("flag", "flag")
	expect("", "own")
	t.Setenv("SALLYPORT_STATE_DIR", "")
	expect("", "service")
	t.Setenv("STATE_DIRECTORY", "")
	expect("", "xdg/sallyport")
	t.Setenv("XDG_STATE_HOME", "relative")
	expect("", "home/.local/state/sallyport")
	t.Setenv("HOME", "")
	for _, flag := range []string{"", os.DevNull} {
		if _, err := Resolve(flag); err == nil || !strings.Contains(err.Error(), "--state-dir") {
			t.Errorf("%q: %v", flag, err)
		}
	}
}

func TestFindRun(t *testing.T) {
	state, fresh := t.TempDir(), NewRunID()
	for _, run := range []string{"1-a", "1-ab", "10-c", fresh} {
		if err := os.MkdirAll(RunDir(state, run), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	for name, want := range map[string]string{
		"last": fresh, "1-a": "1-a", "10": "10-c", "1-": "", "": "", "9": "", "..": "", "../runs/1-a": "", "1-a/": "",
	} {
		if got, err := FindRun(state, name); got != want || (err == nil) != (want != "") {
			t.Errorf("FindRun(%q) = %q, %v; want %q", name, got, err, want)
		}
	}
}
