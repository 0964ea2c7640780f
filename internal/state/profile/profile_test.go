package profile

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"sallyport/internal/testenv"
)

type testFolders struct {
	*testing.T
	state, home string
}

func newTestFolders(t *testing.T) testFolders { return testFolders{t, t.TempDir(), t.TempDir()} }

func (w testFolders) path(name string) string { return filepath.Join(w.home, name) }

func (w testFolders) write(name, text string) {
	testenv.Check(w, os.MkdirAll(filepath.Dir(w.path(name)), 0o700))
	testenv.Check(w, os.WriteFile(w.path(name), []byte(text), 0o600))
}

func (w testFolders) try(name string) (*Kept, error) {
	cancelled, cancel := context.WithCancel(w.Context())
	cancel()
	return Open(cancelled, w.state, "p", w.path(name))
}

func (w testFolders) open(name string) *Kept {
	w.Helper()
	k, err := w.try(name)
	testenv.Check(w, err)
	return k
}

// use opens a folder's profile, and checks whether it had one.
func (w testFolders) use(name string, known bool) {
	w.Helper()
	k := w.open(name)
	if k.Close(true); k.New == known {
		w.Errorf("%s: new is %v", name, k.New)
	}
}

func (w testFolders) wantAfterSweep(want int) {
	w.Helper()
	if Sweep(w.state); len(entries(w.state)) != want {
		w.Errorf("%d folders have profiles, want %d", len(entries(w.state)), want)
	}
}

func TestAProfileFollowsTheFolderAndNotItsName(t *testing.T) {
	w := newTestFolders(t)
	w.write("a/file", "")
	w.use("a", false)
	testenv.Check(t, os.Symlink("a", w.path("link")))
	w.use("link", true)
	testenv.Check(t, os.Rename(w.path("a"), w.path("b")))
	w.use("b", true)
	w.wantAfterSweep(1)

	first := w.open("b")
	if _, err := w.try("b"); !errors.Is(err, ErrInUse) {
		t.Errorf("a second browser got %v", err)
	}
	testenv.Check(t, os.RemoveAll(w.path("b")))
	w.wantAfterSweep(1)
	first.Close(true)
	w.wantAfterSweep(0)

	w.write("file", "")
	if _, err := w.try("file"); err == nil {
		t.Error("a file served as a folder")
	}
}

func TestAFolderThatCannotBeMadeIsNotMadeAndKeepsItsProfile(t *testing.T) {
	w := newTestFolders(t)
	w.use("far/away", false)
	if exists(w.path("far")) {
		t.Error("the supervisor made the agent's path")
	}
	w.wantAfterSweep(1)
	w.use("far/away", true)
	w.write("far/away/file", "")
	w.wantAfterSweep(1)
	w.use("far/away", true)
	testenv.Check(t, os.RemoveAll(w.path("far")))
	w.wantAfterSweep(0)
}

func TestAFolderOnAnotherDiskIsWaitedFor(t *testing.T) {
	n := folderInfo{Path: filepath.Join(t.TempDir(), "gone"), FileSystem: "not mounted", Used: time.Now()}
	if n.orphaned("key") {
		t.Error("it was given up at once")
	}
	if n.Used = n.Used.Add(-unseenFor - time.Hour); !n.orphaned("key") {
		t.Error("it is kept for ever")
	}
}

func TestOnlyACleanCloseLeavesAProfilePublic(t *testing.T) {
	w := newTestFolders(t)
	w.use("a", false)
	k := w.open("a")
	if !k.Public {
		t.Error("a public profile became private")
	}
	testenv.Check(t, k.lock.Close()) // as at a kill
	if k = w.open("a"); k.Public {
		t.Error("a killed browser's profile counts as public")
	}
	k.Close(false)
}

func TestWhatIsKeptIsBounded(t *testing.T) {
	w := newTestFolders(t)
	for i := range maxFolders {
		if w.use(strconv.Itoa(i), false); i != 7 {
			w.use(strconv.Itoa(i), true)
		}
	}
	k := w.open("more")
	if k.Close(true); k.Dropped != w.path("7") {
		t.Errorf("room was made at the cost of %q", k.Dropped)
	}
	w.use("more", true)
	if _, err := w.try("too many"); !errors.Is(err, ErrFull) {
		t.Errorf("got %v", err)
	}
	w.wantAfterSweep(maxFolders)

	large := filepath.Join(k.Dir, "large")
	testenv.Check(t, errors.Join(os.WriteFile(large, nil, 0o600), os.Truncate(large, MaxBytes)))
	if _, err := w.try("more"); !errors.Is(err, ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}

func TestACopyIsWholeOrChangesNothing(t *testing.T) {
	w := newTestFolders(t)
	w.write("secret", "")
	w.write("a/Default/Cookies", "old")
	w.write("a/Default/Cache/entry", "")
	testenv.Check(t, os.Symlink(w.path("secret"), w.path("a/link")))
	var whole bytes.Buffer
	testenv.Check(t, Pack(&whole, w.path("a")))
	k := w.open("a")
	defer k.Close(false)
	cookies := filepath.Join(k.Dir, "Default/Cookies")
	copyFrom := func(packed []byte) (bool, error) { return k.Copy(func() io.Reader { return bytes.NewReader(packed) }) }

	if copied, err := copyFrom(whole.Bytes()); !copied || testenv.ReadFile(t, cookies) != "old" || k.Public {
		t.Fatalf("copied %v, public %v: %v", copied, k.Public, err)
	}
	if exists(filepath.Join(k.Dir, "link")) || exists(filepath.Join(k.Dir, "Default/Cache")) {
		t.Error("a link or the cache was copied")
	}
	testenv.Check(t, os.WriteFile(cookies, []byte("newer"), 0o600))
	if copied, err := copyFrom(whole.Bytes()); copied || err != nil {
		t.Errorf("an unchanged folder was copied again: %v", err)
	}

	testenv.Check(t, os.Chtimes(w.path("a/Default/Cookies"), time.Time{}, time.Now().Add(time.Hour)))
	after := func(h tar.Header) []byte {
		var packed bytes.Buffer
		testenv.Check(t, tar.NewWriter(&packed).WriteHeader(&h))
		return append(packed.Bytes(), whole.Bytes()...)
	}
	var unreadable, hidden bytes.Buffer
	testenv.Check(t, errors.Join(Pack(&unreadable, w.path("missing")), Pack(&hidden, t.TempDir())))
	for name, packed := range map[string][]byte{
		"cut between files": whole.Bytes()[:1024], "unreadable": unreadable.Bytes(), "hidden": hidden.Bytes(),
		"outside":   after(tar.Header{Name: "../outside"}),
		"link":      after(tar.Header{Name: "link", Typeflag: tar.TypeSymlink, Linkname: w.home}),
		"too large": after(tar.Header{Name: "large", Size: MaxBytes + 1}),
	} {
		if _, err := copyFrom(packed); err == nil {
			t.Errorf("%s: it was taken", name)
		}
	}
	host, _ := os.Hostname()
	testenv.Check(t, os.Symlink(fmt.Sprintf("%s-%d", host, os.Getpid()), w.path("a/SingletonLock")))
	if _, err := copyFrom(whole.Bytes()); !errors.Is(err, ErrInUse) {
		t.Errorf("a profile that a browser has open: %v", err)
	}
	if got := testenv.ReadFile(t, cookies); got != "newer" {
		t.Errorf("a failed copy left %q", got)
	}
}
