package profile

import (
	"os"
	"slices"
	"testing"

	"github.com/syndtr/goleveldb/leveldb"
	"github.com/syndtr/goleveldb/leveldb/util"
	"golang.org/x/sys/unix"

	"sallyport/internal/testenv"
)

// Real profiles are read in internal/e2e/clients.
func TestStorageThatCannotBeReadMayBeAnyHosts(t *testing.T) {
	const quota = "Default/WebStorage/QuotaManager"
	database := func(w testFolders) {
		db, err := leveldb.OpenFile(w.path(localStorage), nil)
		testenv.Check(w, err)
		for _, origin := range []string{"https://old.test:8443", "https://gone.test"} {
			testenv.Check(w, db.Put([]byte("META:"+origin), nil, nil))
		}
		testenv.Check(w, db.CompactRange(util.Range{}))
		testenv.Check(w, db.Delete([]byte("META:https://gone.test"), nil))
		testenv.Check(w, db.Put([]byte("META:http://[::1]:3000/^0https://top.test"), nil, nil))
		testenv.Check(w, db.Close())
	}
	for name, c := range map[string]struct {
		fill func(testFolders)
		want []string
	}{
		"nothing":      {func(testFolders) {}, nil},
		"localStorage": {database, []string{"::1", "old.test"}},
		"quota":        {func(w testFolders) { w.write(quota, "\x01https://idb.test/idb.test_default") }, []string{"idb.test"}},
		"damaged":      {func(w testFolders) { database(w); w.write(localStorage+"/CURRENT", "x") }, []string{""}},
		"a new format": {func(w testFolders) { w.write(laterLocalStorage, "") }, []string{""}},
		"too large": {func(w testFolders) {
			w.write(quota, "")
			testenv.Check(w, os.Truncate(w.path(quota), maxStorageBytes+1))
		}, []string{""}},
		"a pipe":     {func(w testFolders) { database(w); testenv.Check(w, unix.Mkfifo(w.path(localStorage+"/9.log"), 0o600)) }, []string{""}},
		"a link out": {func(w testFolders) { testenv.Check(w, os.Symlink(w.state, w.path("Default"))) }, []string{""}},
	} {
		w := newTestFolders(t)
		c.fill(w)
		if got := (&Kept{Dir: w.home}).StorageHosts(); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
