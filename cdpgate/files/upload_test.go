package files

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sallyport/cdpgate"
)

func TestAnUploadFromElsewhereStaysInItsSlot(t *testing.T) {
	for e, allowed := range map[cdpgate.Upload]bool{
		{Path: "a", Size: 3}: true, {Path: "../../a", Size: 3}: false, {Path: "/a", Size: 3}: false,
		{Path: "a", Size: -1}: false, {Path: "a", Size: 4}: false, {Path: "a", Size: math.MaxInt64}: false,
	} {
		u := &Uploads{Host: t.TempDir(), Box: "/box"}
		_, err := u.Stage("/their/folder", func(_ string, visit Visit) error {
			if err := visit(cdpgate.Upload{Path: ".", Folder: true}, nil); err != nil {
				return err
			}
			return visit(e, strings.NewReader("tea"))
		})
		left, _ := os.ReadDir(u.Host)
		if (err == nil) != allowed || (len(left) > 0) != allowed {
			t.Errorf("%+v gave %v, and left %v", e, err, left)
		}
	}
}

func TestADownloadsFolderIsJudgedWhenItIsWritten(t *testing.T) {
	own, link := t.TempDir(), filepath.Join(t.TempDir(), "link")
	if err := os.Symlink(own, link); err != nil {
		t.Fatal(err)
	}
	for _, folder := range []string{link, link + "/new"} {
		_, err := Downloads{Protected: []string{own}}.Save(folder, "a", strings.NewReader("tea"), 3)
		if left, _ := os.ReadDir(own); err == nil || len(left) > 0 {
			t.Errorf("%s gave %v, and left %v", folder, err, left)
		}
	}
}
