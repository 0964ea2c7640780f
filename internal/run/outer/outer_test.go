package outer

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestTheShimsFolderIsFoundOnPathAndAmongTheMounts(t *testing.T) {
	const mounts = `30 1 0:40 / /tmp/a\040b/sallyport-1/shim rw shared:2 - tmpfs sallyport-shim rw
31 30 0:40 / /tmp/a\040b/sallyport-1/shim/pins/tree/tmp/a\040b/sallyport-1/shim rw - tmpfs sallyport-shim rw
32 1 0:40 /bin/chrome /usr/bin/chromium rw - tmpfs sallyport-shim rw
33 1 0:41 / /opt rw - tmpfs sallyport rw
`
	got := shimFolders("/venv/bin:/tmp/sallyport-2/shim/bin:/opt/sallyport/bin", mounts)
	if want := []string{"/tmp/sallyport-2/shim", "/tmp/a b/sallyport-1/shim"}; !slices.Equal(got, want) {
		t.Errorf("found %q", got)
	}
}

func TestATraceOfARunIsNeverTakenForNone(t *testing.T) {
	if outer, err := findOuter("", nil); outer != nil || err != nil {
		t.Errorf("outside a run: %v, %v", outer, err)
	}
	if outer, err := findOuter("ws://run", nil); err != nil || outer.CDP != "ws://run" || outer.Pictures {
		t.Errorf("with the variable alone: %v, %v", outer, err)
	}
	dir := t.TempDir()
	if _, err := findOuter("", []string{dir}); err == nil {
		t.Error("a run that has ended gave no error")
	}
	for content, usable := range map[string]bool{
		`{"version":1,"cdp_url":"ws://run"}`: true, `{"version":2,"cdp_url":"ws://run"}`: false, `{"version":1}`: false, ``: false,
	} {
		if err := os.WriteFile(filepath.Join(dir, outerFile), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if outer, err := findOuter("", []string{dir}); usable != (err == nil) || usable != (outer != nil) {
			t.Errorf("%q: %v, %v", content, outer, err)
		}
	}
}
