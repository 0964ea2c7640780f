package flow

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"sync"
	"testing"
	"time"

	"sallyport/internal/testenv"
)

var (
	claim = Key{Policy: "expenses", Caller: "ada", Goal: "file the claim", Page: "https://shop.test/new"}
	form  = page("/new", "textbox Purpose", "button Save")
)

func sample() Flow {
	r := Record(form)
	r.Add(typing("Purpose", "Canary visit"), form)
	r.Stop(Asked)
	_, f := r.Flow()
	return f
}

func saved(t *testing.T) (Store, string) {
	s := Store{t.TempDir()}
	id, err := s.Save(claim, sample(), time.Now())
	testenv.Check(t, err)
	return s, id
}

func TestAFlowOpensOnlyAsItWasEncrypted(t *testing.T) {
	s, id := saved(t)
	if f, err := s.Load(id, time.Now()); err != nil || !reflect.DeepEqual(f.Steps, sample().Steps) {
		t.Fatalf("Load = %v, %v", f, err)
	}
	if _, err := s.Load(id, time.Now().Add(maxAge+time.Hour)); !errors.Is(err, ErrExpired) {
		t.Errorf("an old flow: %v", err)
	}
	encrypted, err := os.ReadFile(s.path(id))
	if err != nil || bytes.Contains(encrypted, []byte("Canary")) {
		t.Fatalf("the file holds %q, %v", encrypted, err)
	}
	for _, change := range []func(*Key){
		func(k *Key) { k.Policy = "other" }, func(k *Key) { k.Caller = "bob" }, func(k *Key) { k.Goal += "s" },
		func(k *Key) { k.Page += "?id=2" }, func(k *Key) { k.Policy, k.Caller = "expensesa", "da" },
	} {
		k := claim
		change(&k)
		other, err := s.ID(k)
		testenv.Check(t, err)
		if _, err := s.Load(other, time.Now()); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%v: %v", k, err)
		}
		testenv.Check(t, os.WriteFile(s.path(other), encrypted, 0o600))
		if _, err := s.Load(other, time.Now()); !errors.Is(err, ErrDamaged) {
			t.Errorf("a copy for %v: %v", k, err)
		}
	}
	if _, elsewhere := saved(t); elsewhere == id {
		t.Error("a file's name does not depend on the key")
	}
	for _, file := range [][]byte{nil, encrypted[:len(encrypted)-1], encrypted[len(header):], append(bytes.Clone(encrypted), 0)} {
		testenv.Check(t, os.WriteFile(s.path(id), file, 0o600))
		if _, err := s.Load(id, time.Now()); !errors.Is(err, ErrDamaged) {
			t.Errorf("a file of %d bytes: %v", len(file), err)
		}
	}
	testenv.Check(t, os.WriteFile(s.path(id), []byte("sallyport flow 2\n"), 0o600))
	if _, err := s.Save(claim, sample(), time.Now()); !errors.Is(err, ErrNewer) {
		t.Errorf("a later version's file: %v", err)
	}
	if err := s.Forget("../keys/flows.key"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("Forget of a path: %v", err)
	}
}

func TestVersionOneStillOpens(t *testing.T) {
	s := Store{t.TempDir()}
	testenv.Check(t, os.CopyFS(s.StateDir, os.DirFS("testdata/v1")))
	testenv.Check(t, os.Chmod(filepath.Join(s.StateDir, "keys/flows.key"), 0o600))
	id, err := s.ID(claim)
	testenv.Check(t, err)
	f, err := s.Load(id, time.Date(2026, 12, 26, 0, 0, 0, 0, time.UTC))
	testenv.Check(t, err)
	if f.Caller != "ada" || f.End != Asked || !reflect.DeepEqual(f.Steps, sample().Steps) || f.Start.Confirm(form) != nil {
		t.Errorf("read %+v", f)
	}
}

func TestWritersShareAStore(t *testing.T) {
	s := Store{t.TempDir()}
	var writers sync.WaitGroup
	for range 8 {
		writers.Go(func() {
			id, err := s.Save(claim, sample(), time.Now())
			if _, failed := s.Load(id, time.Now()); err != nil || failed != nil {
				t.Error(err, failed)
			}
		})
	}
	writers.Wait()
	if ids, err := s.IDs(); err != nil || len(ids) != 1 {
		t.Errorf("IDs = %v, %v", ids, err)
	}
}

func TestOldAndSurplusFlowsGo(t *testing.T) {
	for _, c := range []struct {
		others, want int
		age          time.Duration
	}{{3, 4, time.Hour}, {3, 1, maxAge + time.Hour}, {maxFlows + 2, maxFlows, time.Hour}} {
		s, id := saved(t)
		for i := range c.others {
			path := s.path(fmt.Sprintf("%032x", i))
			testenv.Check(t, errors.Join(os.WriteFile(path, nil, 0o600), os.Chtimes(path, time.Time{}, time.Now().Add(-c.age))))
		}
		_, err := s.Save(claim, sample(), time.Now())
		testenv.Check(t, err)
		if ids, _ := s.IDs(); len(ids) != c.want || ids[0] != id {
			t.Errorf("%v: %d are left", c, len(ids))
		}
	}
}
