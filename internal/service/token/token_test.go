package token

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"sallyport/internal/testenv"
)

func create(t *testing.T, dir, name string) (Token, string) {
	t.Helper()
	secret, err := Create(dir, Token{Name: name, Policy: "shop", Role: Reader, Expires: time.Now().Add(time.Hour)})
	testenv.Check(t, err)
	tokens, err := List(dir)
	testenv.Check(t, err)
	return tokens[index(tokens, name)], secret
}

func TestOnlyDigestsAreStored(t *testing.T) {
	dir := t.TempDir()
	made, secret := create(t, dir, "a")
	data, err := os.ReadFile(filepath.Join(dir, tokenFile))
	testenv.Check(t, err)
	if made.Digest != Digest(secret) || strings.Contains(string(data), strings.TrimPrefix(secret, Prefix)[:12]) {
		t.Errorf("the file holds %s", data)
	}
}

func TestConcurrentCommandsLoseNothing(t *testing.T) {
	dir := t.TempDir()
	create(t, dir, "doomed")
	testenv.Check(t, os.WriteFile(filepath.Join(dir, tokenFile+".new"), []byte(`{"ver`), 0o600)) // as after a crash
	var all sync.WaitGroup
	var made atomic.Int32
	for i := range 24 {
		all.Go(func() {
			if _, err := Create(dir, Token{Name: fmt.Sprint("t", i/2), Policy: "shop", Role: Author}); err == nil {
				made.Add(1)
			}
		})
	}
	testenv.Check(t, Revoke(dir, "doomed"))
	all.Wait()
	if tokens, err := List(dir); err != nil || len(tokens) != 12 || made.Load() != 12 || index(tokens, "doomed") >= 0 {
		t.Errorf("%d were made, and the file has %v: %v", made.Load(), tokens, err)
	}
}

func TestADamagedFileGivesNoTokenAndIsKept(t *testing.T) {
	dir := t.TempDir()
	create(t, dir, "a")
	create(t, dir, "b")
	path, store := filepath.Join(dir, tokenFile), NewStore(dir)
	data, err := os.ReadFile(path)
	testenv.Check(t, err)
	sound := string(data)
	swap := func(from, to string) string { return strings.Replace(sound, from, to, 1) }
	for _, damaged := range []string{
		"", "null", `{"version":1}`, sound[:len(sound)/2], sound + "}", swap(`"version": 1`, `"version": 2`), swap("reader", "admin"),
		swap("expires", "expirez"), swap(`"sha256": "`, `"sha256": "0`), swap(`"b"`, `"a"`),
	} {
		testenv.Check(t, os.WriteFile(path, data, 0o600))
		if tokens, err := store.List(); err != nil || len(tokens) != 2 {
			t.Fatalf("the sound file gave %v, %v", tokens, err)
		}
		testenv.Check(t, os.WriteFile(path, []byte(damaged), 0o600))
		for range 2 {
			if tokens, err := store.List(); err == nil || tokens != nil {
				t.Errorf("%q gave %v", damaged, tokens)
			}
		}
		_, err := Create(dir, Token{Name: "c", Policy: "shop", Role: Author})
		if after, _ := os.ReadFile(path); err == nil || string(after) != damaged {
			t.Errorf("%q was replaced", damaged)
		}
	}
}

func TestRootLeavesFilesToTheFoldersOwner(t *testing.T) {
	const service = 4242
	dir := t.TempDir()
	if os.Geteuid() != 0 || os.Chown(dir, service, service) != nil {
		t.Skip("needs root")
	}
	create(t, dir, "a")
	for _, name := range []string{tokenFile, lockFile} {
		info, err := os.Stat(filepath.Join(dir, name))
		testenv.Check(t, err)
		if uid := info.Sys().(*syscall.Stat_t).Uid; uid != service || info.Mode().Perm() != 0o600 {
			t.Errorf("%s has owner %d and mode %s", name, uid, info.Mode())
		}
	}
}

func TestTheCapIsExactAndLastsAUTCDay(t *testing.T) {
	dir := t.TempDir()
	a, _ := create(t, dir, "a")
	b, _ := create(t, dir, "b")
	late := time.Date(2030, 3, 2, 8, 59, 59, 0, time.FixedZone("", 9*3600))
	var all sync.WaitGroup
	var passed atomic.Int32
	for range 30 {
		all.Go(func() {
			if err := Spend(dir, a, 11, late); err == nil {
				passed.Add(1)
			} else if !errors.Is(err, ErrCapReached) {
				t.Error(err)
			}
		})
	}
	all.Wait()
	if calls, err := Calls(dir, a, late); passed.Load() != 11 || calls != 11 || !Reset(late).Equal(late.Add(time.Second)) {
		t.Errorf("%d passed, %d were counted (%v), and it resets at %s", passed.Load(), calls, err, Reset(late))
	}
	testenv.Check(t, Spend(dir, b, 1, late))
	testenv.Check(t, Spend(dir, a, 1, Reset(late)))

	testenv.Check(t, os.WriteFile(filepath.Join(dir, callsFolder, a.ID()), []byte("1 2030-03"), 0o600))
	if Spend(dir, a, 100, late) == nil {
		t.Error("a damaged count let a call pass")
	}
}
