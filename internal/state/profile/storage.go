package profile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/syndtr/goleveldb/leveldb"
	"github.com/syndtr/goleveldb/leveldb/opt"
	"github.com/syndtr/goleveldb/leveldb/storage"
	"github.com/syndtr/goleveldb/leveldb/util"
	"golang.org/x/sys/unix"
)

const (
	maxStorageBytes = 64 << 20 // that are read to find the hosts
	maxStorageFiles = 1024
	localStorage    = "Default/Local Storage/leveldb"
	// laterLocalStorage is where a Chromium that has left LevelDB keeps it.
	laterLocalStorage = "Default/LocalStorage"
)

// quotaFiles are SQLite's, and name each origin that has IndexedDB, caches, service workers or files.
var quotaFiles = []string{"Default/WebStorage/QuotaManager", "Default/WebStorage/QuotaManager-wal", "Default/QuotaManager"}

var storedOrigin = regexp.MustCompile(`https?://[\w.:\[\]-]+`)

// StorageHosts lists the hosts that have web storage in the profile, which DevTools tells only of open pages.
// The list has "" if there may be others. Call it while no browser runs.
func (k *Kept) StorageHosts() []string {
	root, err := os.OpenRoot(k.Dir)
	if err != nil {
		return []string{""}
	}
	defer func() { _ = root.Close() }()
	files := &storageFiles{root: root, left: maxStorageBytes}
	origins, err := files.localOrigins()
	_, later := root.Lstat(laterLocalStorage)
	unsure := err != nil || later == nil
	for _, name := range quotaFiles {
		content, err := files.read(name)
		unsure = unsure || err != nil && !errors.Is(err, fs.ErrNotExist)
		origins = append(origins, storedOrigin.FindAllString(string(content), -1)...)
	}
	var hosts []string
	for _, origin := range origins {
		if u, err := url.Parse(origin); err == nil {
			hosts = append(hosts, strings.Clone(u.Hostname()))
		}
	}
	if unsure {
		hosts = append(hosts, "")
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

// storageFiles reads what a browser or the agent wrote, so it trusts neither a file's kind nor its size.
type storageFiles struct {
	root *os.Root
	left int64
}

func (f *storageFiles) open(name string) (*os.File, error) {
	return f.root.OpenFile(name, os.O_RDONLY|unix.O_NONBLOCK, 0)
}

func (f *storageFiles) read(name string) ([]byte, error) {
	file, err := f.open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() || info.Size() > f.left {
		return nil, errors.New("not a plain file within the limit")
	}
	f.left -= info.Size()
	return io.ReadAll(io.LimitReader(file, info.Size()))
}

// localOrigins lists the origins that have an item in localStorage.
func (f *storageFiles) localOrigins() (origins []string, err error) {
	defer func() {
		if problem := recover(); problem != nil {
			err = fmt.Errorf("a damaged database: %v", problem)
		}
	}()
	memory, err := f.inMemory(localStorage)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	db, err := leveldb.Open(memory, &opt.Options{ReadOnly: true})
	if err != nil {
		return nil, err
	}
	defer func() { _ = db.Close() }()
	const prefix = "META:"
	keys := db.NewIterator(util.BytesPrefix([]byte(prefix)), nil)
	defer keys.Release()
	for keys.Next() {
		if origin := storedOrigin.Find(keys.Key()); origin != nil {
			origins = append(origins, string(origin))
		}
	}
	return origins, keys.Error()
}

// inMemory copies a LevelDB folder, since the library would follow links in it and leave a lock there.
func (f *storageFiles) inMemory(folder string) (storage.Storage, error) {
	dir, err := f.open(folder)
	if err != nil {
		return nil, err
	}
	defer func() { _ = dir.Close() }()
	names, err := dir.Readdirnames(maxStorageFiles)
	if errors.Is(err, io.EOF) {
		return nil, fs.ErrNotExist
	} else if err != nil || len(names) == maxStorageFiles {
		return nil, errors.New("not a folder within the limit")
	}
	current, _ := f.read(path.Join(folder, "CURRENT")) // Without it the database does not open.
	memory := storage.NewMemStorage()
	for _, name := range names {
		part, known := databasePart(name)
		if !known {
			continue
		}
		content, err := f.read(path.Join(folder, name))
		if err != nil {
			return nil, fmt.Errorf("%s cannot be read", name)
		}
		w, err := memory.Create(part)
		if err != nil {
			return nil, err
		}
		_, err = w.Write(content)
		if err = errors.Join(err, w.Close()); err == nil && name+"\n" == string(current) {
			err = memory.SetMeta(part)
		}
		if err != nil {
			return nil, err
		}
	}
	return memory, nil
}

func databasePart(name string) (part storage.FileDesc, known bool) {
	for format, kind := range map[string]storage.FileType{"%d.log": storage.TypeJournal, "%d.ldb": storage.TypeTable, "MANIFEST-%d": storage.TypeManifest} {
		if _, err := fmt.Sscanf(name, format, &part.Num); err == nil {
			part.Type = kind
			return part, true
		}
	}
	return part, false
}
