package chromium

import (
	"os"
	"path/filepath"
	"testing"

	"sallyport/internal/testenv"
)

func TestAVersionIsAskedForOnceForEachBuild(t *testing.T) {
	state, b := t.TempDir(), Binary{Path: filepath.Join(t.TempDir(), "chrome")}
	for _, version := range []string{"Chromium 9", "Chromium 10"} {
		testenv.Check(t, os.WriteFile(b.Path, []byte("#!/bin/sh\nprintf x >>\"$0.asked\"; echo "+version+"\n"), 0o700))
		for range 2 {
			if got, err := b.RememberedVersion(t.Context(), state); got != version || err != nil {
				t.Fatalf("the version is %q (%v), want %q", got, err, version)
			}
		}
	}
	if asked := len(testenv.ReadFile(t, b.Path+".asked")); asked != 2 {
		t.Errorf("two builds were asked %d times", asked)
	}
}
