package browser

import "testing"

func TestBrowserInAHomeFolderIsRefused(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	if _, err := mounts(Spec{Executable: home + "/chrome"}); err == nil {
		t.Error("the whole home folder would be mounted")
	}
	if _, err := mounts(Spec{Executable: home + "/chromium/chrome"}); err != nil {
		t.Fatal(err)
	}
}
