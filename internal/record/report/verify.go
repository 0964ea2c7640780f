package report

import (
	"cmp"
	"errors"
	"fmt"
	"hash/maphash"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"sallyport/audit"
	"sallyport/audit/records"
	"sallyport/internal/record/screenshots"
	"sallyport/internal/text/plaintext"
)

// MaxPictures bounds those that a reader of a record follows. It is more than a run keeps.
const MaxPictures = 10_000

// Verify checks a run's record, and the pictures and forms that it vouches for. It returns an error, which says
// what is wrong, unless all are whole.
func Verify(stateDir, run string) (records.Report, error) {
	f := readWhole(stateDir, run)
	return f.whole, f.err
}

func readWhole(stateDir, run string) *Follower {
	f := Follow(stateDir, run)
	_, _ = f.Next(func() {}, func(audit.Entry) {}) // f keeps both.
	return f
}

// A Follower keeps a run's verification and report up with its record. Every verdict on a record comes from one.
// It is not safe for concurrent use.
type Follower struct {
	stateDir, run string
	chain         *records.Follower

	lines    *builder
	files    []recordedFile
	forms    formsFile
	whole    records.Report
	chainErr error
	err      error
}

// recordedFile is a file whose digest a line gives.
type recordedFile struct {
	picture, digest string // without a picture's name, it is the forms file
	matched         *stamp // the file as it was when it last had that digest
}

// Follow returns a Follower that has read nothing yet.
func Follow(stateDir, run string) *Follower {
	return &Follower{stateDir: stateDir, run: run, chain: records.Follow(stateDir, run), lines: newBuilder(run)}
}

// Next is [records.Follower.Next], but returns what [Verify] would. It reads a file again only if that has changed.
func (f *Follower) Next(restart func(), visit func(audit.Entry)) (records.Report, error) {
	f.whole, f.chainErr = f.chain.Next(func() {
		f.lines, f.files, f.forms = newBuilder(f.run), nil, formsFile{}
		restart()
	}, func(e audit.Entry) {
		f.lines.add(e)
		if name := detail(e, "name"); (e.Type == typeForms || e.Type == "picture" && name != "") && len(f.files) <= MaxPictures {
			f.files = append(f.files, recordedFile{picture: plaintext.Line(name, maxLabel), digest: plaintext.Line(detail(e, "sha256"), maxShown)})
		}
		visit(e)
	})
	f.err = cmp.Or(f.chainErr, f.checkFiles())
	return f.whole, f.err
}

func (f *Follower) checkFiles() (first error) {
	if len(f.files) > MaxPictures {
		return errors.New("the record names more files than a run keeps")
	}
	failed := 0
	for i := range f.files {
		if err := f.check(&f.files[i]); err != nil {
			first = cmp.Or(first, err)
			failed++
		}
	}
	if failed > 1 {
		return fmt.Errorf("%w; in all, %d files fail", first, failed)
	}
	return first
}

func (f *Follower) check(file *recordedFile) (err error) {
	path := formsPath(f.stateDir, f.run)
	if file.picture != "" {
		path = filepath.Join(screenshots.Folder(f.stateDir, f.run), filepath.Base(file.picture))
	}
	now := stampOf(path)
	if file.matched != nil && *file.matched == now {
		return nil
	}
	if file.picture == "" {
		f.forms, err = readForms(f.stateDir, f.run, file.digest)
	} else if _, err = screenshots.Encrypted(f.stateDir, f.run, file.picture, file.digest); errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("picture %s is missing", file.picture)
	}
	if err == nil {
		file.matched = &now
	}
	return err
}

// Report is the account of the run as Next last found it.
func (f *Follower) Report() *Report {
	b := f.lines.draft()
	if f.chainErr == nil {
		b.describe(f.whole)
	}
	if f.forms.Version != 0 {
		b.Forms, b.Expect = f.forms.Forms, f.forms.Expect
	}
	if b.Record.Verified = f.err == nil; f.err != nil {
		b.Record.Problem = f.err.Error()
		b.Review = append(b.Review, Note{Text: "The record does not verify: " + f.err.Error()})
	}
	return b.conclude()
}

// A stamp changes with a file's content. It has the time of the inode's change, which no user can set back.
type stamp struct {
	inode   uint64
	size    int64
	changed unix.Timespec
}

func stampOf(path string) stamp {
	var stat unix.Stat_t
	if unix.Stat(path, &stat) != nil {
		return stamp{}
	}
	return stamp{stat.Ino, stat.Size, stat.Ctim}
}

var stampSeed = maphash.MakeSeed()

// Stamp changes with any file that the report of a run depends on. It opens none of them.
func Stamp(stateDir, run string) uint64 {
	paths, folder := append(records.Files(stateDir, run), formsPath(stateDir, run)), screenshots.Folder(stateDir, run)
	pictures, _ := os.ReadDir(folder) // A run may have none.
	for _, picture := range pictures {
		paths = append(paths, filepath.Join(folder, picture.Name()))
	}
	var sum maphash.Hash
	sum.SetSeed(stampSeed)
	for _, path := range paths {
		maphash.WriteComparable(&sum, stampOf(path))
	}
	return sum.Sum64()
}
