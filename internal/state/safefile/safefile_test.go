package safefile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// wantAlone checks a file's content and mode, and that no draft lies beside it.
func wantAlone(t *testing.T, path, content string) {
	t.Helper()
	data, err := os.ReadFile(path)
	info, statErr := os.Lstat(path)
	entries, listErr := os.ReadDir(filepath.Dir(path))
	check(t, err, statErr, listErr)
	if string(data) != content || info.Mode() != 0o600 || len(entries) != 1 {
		t.Errorf("got %q with mode %v among %v, want %q alone and private", data, info.Mode(), entries, content)
	}
}

func TestWriteReplacesWholeOrNotAtAll(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(path, []byte("first"), 0o644), Write(path, []byte("second"), Options{}))
	wantAlone(t, path, "second")

	if err := Write(path, []byte("third"), Options{NoReplace: true}); !errors.Is(err, fs.ErrExist) {
		t.Errorf("NoReplace gave %v", err)
	}
	failure := errors.New("no more")
	err := WriteWith(path, Options{}, func(draft *os.File) error {
		_, _ = draft.WriteString("fou")
		return failure
	})
	if !errors.Is(err, failure) {
		t.Errorf("a failed fill gave %v", err)
	}
	wantAlone(t, path, "second")
}

func TestAFixedDraftIsClearedAndNeverFollowed(t *testing.T) {
	dir, other := t.TempDir(), filepath.Join(t.TempDir(), "other")
	root, err := os.OpenRoot(dir)
	check(t, err, os.WriteFile(other, []byte("kept"), 0o600), os.Symlink(other, filepath.Join(dir, "file.new")))
	defer func() { _ = root.Close() }()
	check(t, Write("file", []byte("new"), Options{Root: root, Draft: "file.new", NoReplace: true}))
	wantAlone(t, filepath.Join(dir, "file"), "new")

	check(t, os.Symlink(filepath.Dir(other), filepath.Join(dir, "link")))
	if Write("link/other", []byte("new"), Options{Root: root}) == nil {
		t.Error("a write followed a link out of its root")
	}
	wantAlone(t, other, "kept")
}

func TestLockHoldsUntilClosed(t *testing.T) {
	dir := t.TempDir()
	first, err := OpenLocked(dir)
	second, openErr := os.Open(dir)
	check(t, err, openErr)
	defer func() { _ = second.Close() }()
	for _, wait := range []time.Duration{0, 5 * time.Millisecond} {
		if err := Lock(second, wait); !errors.Is(err, ErrLocked) {
			t.Errorf("waiting %v gave %v", wait, err)
		}
	}
	time.AfterFunc(5*time.Millisecond, func() { _ = first.Close() })
	check(t, Lock(second, time.Minute), LockShared(second))
	if _, err := OpenLocked(dir); !errors.Is(err, ErrLocked) {
		t.Errorf("beside a shared lock: %v", err)
	}
}

func TestHasWriter(t *testing.T) {
	writer, err := os.Create(filepath.Join(t.TempDir(), "file"))
	check(t, err)
	reader, err := os.Open(writer.Name())
	check(t, err, LockWriter(writer))
	defer func() { _ = reader.Close() }()
	before, err := HasWriter(reader)
	check(t, err, writer.Close())
	if after, err := HasWriter(reader); !before || after || err != nil {
		t.Errorf("before closing %v, after %v, %v", before, after, err)
	}
}
