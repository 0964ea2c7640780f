package screenshots

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"sallyport/internal/testenv"
)

var picture = []byte("what the page showed")

func TestAPictureOpensOnlyAsItWasEncrypted(t *testing.T) {
	state := t.TempDir()
	name, digest, err := New(state, "a").Put(Action, picture)
	testenv.Check(t, err)
	if got, err := Open(state, "a", name, digest); err != nil || !bytes.Equal(got, picture) {
		t.Fatalf("Open = %q, %v", got, err)
	}
	encrypted, err := os.ReadFile(filepath.Join(Folder(state, "a"), name))
	if err != nil || bytes.Contains(encrypted, picture) {
		t.Fatalf("the file holds %q, %v", encrypted, err)
	}
	other := t.TempDir()
	testenv.Check(t, keyOf(other).Make())
	flipped := bytes.Clone(encrypted)
	flipped[len(flipped)-1] ^= 1
	for what, c := range map[string]struct {
		state, run, name string
		file             []byte
		want             string
	}{
		"another run":   {state, "b", name, encrypted, "another run"},
		"another name":  {state, "a", "000002.jpg", encrypted, "or name"},
		"another key":   {other, "a", name, encrypted, "another key"},
		"a changed bit": {state, "a", name, flipped, "another key"},
		"a cut":         {state, "a", name, []byte(header), "another key"},
		"a later form":  {state, "a", name, []byte("sallyport picture 2\n"), "upgrade"},
	} {
		testenv.Check(t, os.MkdirAll(Folder(c.state, c.run), 0o700))
		testenv.Check(t, os.WriteFile(filepath.Join(Folder(c.state, c.run), c.name), c.file, 0o600))
		if _, err = Open(c.state, c.run, c.name, digestOf(c.file)); err == nil {
			t.Fatalf("%s opened", what)
		}
		testenv.Contains(t, err.Error(), c.want)
	}
	if _, err = Open(state, "a", name, digest); err == nil {
		t.Fatal("a replaced file opened")
	}
	testenv.Contains(t, err.Error(), "not the one that the record names")
	for _, path := range [][2]string{{"a", "../audit.jsonl"}, {"../runs/a", name}, {"..", name}, {"", name}, {"a", "000009.png"}} {
		if _, err := Open(state, path[0], path[1], digest); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("Open(%q) = %v", path, err)
		}
	}
}

func TestEachKindIsBounded(t *testing.T) {
	for _, limit := range []allowance{{2, 1 << 20}, {100, 2 * len(picture)}} {
		a := New(t.TempDir(), "a")
		a.allowed = limit
		for i, want := range []error{nil, nil, ErrFull, ErrStillFull} {
			if _, _, err := a.Put(Action, picture); !errors.Is(err, want) {
				t.Errorf("%v: picture %d: %v, want %v", limit, i, err, want)
			}
		}
		_, _, err := a.Put(Question, picture)
		testenv.Check(t, err)
	}
}

func TestAnUnfitKeyIsRefusedAndKept(t *testing.T) {
	for want, spoil := range map[string]func(string) error{
		"chmod 600":  func(path string) error { return os.Chmod(path, 0o644) },
		"restore it": func(path string) error { return os.Truncate(path, 5) },
	} {
		state := t.TempDir()
		testenv.Check(t, keyOf(state).Make())
		testenv.Check(t, spoil(filepath.Join(state, "keys/pictures.key")))
		_, _, err := New(state, "a").Put(Action, picture)
		if err == nil {
			t.Fatal("a picture was encrypted with it")
		}
		testenv.Contains(t, err.Error(), want)
	}
}
