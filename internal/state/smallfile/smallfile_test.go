package smallfile

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"sallyport/internal/testenv"
)

func newPipe(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "pipe")
	testenv.Check(t, unix.Mkfifo(path, 0o600))
	return path
}

func TestAPipeIsReadWheneverItsWriterComes(t *testing.T) {
	for _, text := range []string{"a token", ""} {
		path, written := newPipe(t), make(chan error)
		go func() { written <- os.WriteFile(path, []byte(text), 0o600) }()
		data, err := Read(path, 100)
		testenv.Check(t, err)
		testenv.Check(t, <-written)
		if string(data) != text {
			t.Errorf("read %q, want %q", data, text)
		}
	}
}

func TestAPipeThatNeverEndsIsAnError(t *testing.T) {
	unopened, unfinished := newPipe(t), newPipe(t)
	writer, err := os.OpenFile(unfinished, os.O_RDWR, 0)
	testenv.Check(t, err)
	defer func() { _ = writer.Close() }()
	_, err = writer.WriteString("a part")
	testenv.Check(t, err)
	for _, path := range []string{unopened, unfinished} {
		if _, err := read(path, 100, 10*time.Millisecond); err == nil {
			t.Errorf("%s was read", path)
		} else {
			testenv.Contains(t, err.Error(), path, "name a regular file")
		}
	}
}

func TestAnEndlessDeviceIsCut(t *testing.T) {
	if data, err := Read("/dev/zero", 100); len(data) != 100 || err != nil {
		t.Errorf("read %d bytes: %v", len(data), err)
	}
}
