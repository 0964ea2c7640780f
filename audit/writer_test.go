package audit_test

import (
	"bufio"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"sallyport/audit"
	"sallyport/audit/encode"
	"sallyport/audit/internal/format"
	"sallyport/audit/records"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func create(t testing.TB, state, run string) *audit.Writer {
	t.Helper()
	w, err := audit.Create(state, run, encode.Event)
	must(t, err)
	t.Cleanup(func() { _ = w.Close() })
	return w
}

func entries(t testing.TB, state, run string) (all []audit.Entry) {
	t.Helper()
	must(t, records.Read(state, run, func(e audit.Entry) error { all = append(all, e); return nil }))
	return all
}

func verified(t testing.TB, state, run string) records.Report {
	t.Helper()
	report, err := records.Verify(state, run)
	must(t, err)
	return report
}

// faultyFile tears writes while full, fails fsync while syncFails, and holds fsync until release closes.
type faultyFile struct {
	audit.RecordFile
	full, syncFails  atomic.Bool
	syncing, release chan struct{}
}

func (f *faultyFile) WriteAt(data []byte, offset int64) (int, error) {
	if f.full.Load() {
		n, _ := f.RecordFile.WriteAt(data[:min(len(data), 30)], offset)
		return n, syscall.ENOSPC
	}
	return f.RecordFile.WriteAt(data, offset)
}

func (f *faultyFile) Sync() error {
	if f.release != nil {
		select {
		case f.syncing <- struct{}{}:
		default:
		}
		<-f.release
	}
	if f.syncFails.Load() {
		return syscall.EIO
	}
	return f.RecordFile.Sync()
}

func inject(w *audit.Writer, f *faultyFile) *faultyFile {
	w.WrapFile(func(real audit.RecordFile) audit.RecordFile { f.RecordFile = real; return f })
	return f
}

func TestLinesAndHeadAreOnDiskWithinASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		state := t.TempDir()
		_, err := create(t, state, "r").Record(audit.Event{Type: "request"})
		must(t, err)
		time.Sleep(time.Second) // on the bubble's clock
		synctest.Wait()
		if got := verified(t, state, "r"); got != (records.Report{Live: true, Lines: 1, Signed: 1}) {
			t.Fatalf("%+v", got)
		}
	})
}

func TestCutCannotHideACommit(t *testing.T) {
	state := t.TempDir()
	_, err := create(t, state, "r").Commit(audit.Event{Type: "request", Write: true})
	must(t, err)
	if got := verified(t, state, "r"); got.Signed != 1 {
		t.Fatalf("%+v", got)
	}
	must(t, os.Truncate(format.RecordPath(state, "r"), 0))
	if _, err := records.Verify(state, "r"); err == nil || !strings.Contains(err.Error(), "was cut") {
		t.Fatal(err)
	}
}

func TestAHeadIsRewrittenInPlaceUnlessItIsNotOurs(t *testing.T) {
	state, run := t.TempDir(), strings.Repeat("r", 128)
	w, path := create(t, state, run), format.HeadPath(state, run)
	commit := func() os.FileInfo {
		seq, err := w.Commit(audit.Event{Type: "write"})
		must(t, err)
		info, err := os.Lstat(path)
		must(t, err)
		if got := verified(t, state, run); got.Signed != seq || info.Size() != format.HeadSize {
			t.Fatalf("%+v, with a head of %d bytes", got, info.Size())
		}
		return info
	}
	if !os.SameFile(commit(), commit()) {
		t.Error("a commit made a new file")
	}
	must(t, os.WriteFile(path, []byte(strings.Repeat("x", 2*format.HeadSize)), 0o600))
	commit()
	must(t, os.Remove(path))
	commit()
}

func TestCommitFailsWhenItCannotStoreAndTheChainRecovers(t *testing.T) {
	move := func(path string, away bool) error {
		if away {
			return os.Rename(path, path+"-away")
		}
		return os.Rename(path+"-away", path)
	}
	for name, fault := range map[string]func(f *faultyFile, state string, on bool) error{
		"disk full":    func(f *faultyFile, _ string, on bool) error { f.full.Store(on); return nil },
		"fsync fails":  func(f *faultyFile, _ string, on bool) error { f.syncFails.Store(on); return nil },
		"head fails":   func(_ *faultyFile, state string, on bool) error { return move(filepath.Join(state, "heads"), on) },
		"record moved": func(_ *faultyFile, state string, on bool) error { return move(format.RecordPath(state, "r"), on) },
	} {
		t.Run(name, func(t *testing.T) {
			state := t.TempDir()
			w := create(t, state, "r")
			file := inject(w, &faultyFile{})
			must(t, fault(file, state, true))
			if _, err := w.Commit(audit.Event{Type: "write"}); err == nil {
				t.Fatal("Commit succeeded")
			}
			if seq, err := w.Record(audit.Event{Type: "blocked"}); err == nil || seq != 3 {
				t.Fatalf("Record gave %d, %v; want the line kept and the failure told", seq, err)
			}
			must(t, fault(file, state, false))
			_, err := w.Commit(audit.Event{Type: "later"})
			must(t, err)
			must(t, w.Close())
			verified(t, state, "r")
			var got []string
			for _, e := range entries(t, state, "r") {
				got = append(got, fmt.Sprint(e.Type, e.Detail))
			}
			if want := "writemap[] commit_failedmap[seq:1] blockedmap[] latermap[]"; strings.Join(got, " ") != want {
				t.Fatal(got)
			}
		})
	}
}

func TestFullBufferIsBoundedAndCounted(t *testing.T) {
	state := t.TempDir()
	w := create(t, state, "r")
	file := inject(w, &faultyFile{})
	file.full.Store(true)
	const maxField = 8 << 10 // as the encoder cuts a message
	const events = audit.MaxWaiting/maxField + 50
	var turnedAway uint64
	for range events {
		if seq, err := w.Record(audit.Event{Type: "request", Message: strings.Repeat("x", maxField)}); seq == 0 && err != nil {
			turnedAway++
		}
	}
	file.full.Store(false)
	must(t, w.Close())
	if got := verified(t, state, "r"); turnedAway < 50 || got.Lost != turnedAway || got.Lines != events-turnedAway+1 {
		t.Fatalf("%d turned away; %+v", turnedAway, got)
	}
}

func TestCloseReportsLinesThatItCouldNotStore(t *testing.T) {
	state := t.TempDir()
	w := create(t, state, "r")
	inject(w, &faultyFile{}).full.Store(true)
	_, err := w.Record(audit.Event{Type: "request"})
	must(t, err)
	if err := w.Close(); !errors.Is(err, syscall.ENOSPC) {
		t.Fatal(err)
	}
	if got := verified(t, state, "r"); got != (records.Report{Torn: true}) {
		t.Fatalf("%+v", got)
	}
	if _, err := w.Commit(audit.Event{}); !errors.Is(err, audit.ErrClosed) {
		t.Fatal(err)
	}
}

func TestCommitWaitsForFsyncAndRecordDoesNot(t *testing.T) {
	w := create(t, t.TempDir(), "r")
	file := inject(w, &faultyFile{syncing: make(chan struct{}, 1), release: make(chan struct{})})
	committed := make(chan error, 1)
	go func() { _, err := w.Commit(audit.Event{Type: "write"}); committed <- err }()
	<-file.syncing
	_, err := w.Record(audit.Event{Type: "request"})
	early := len(committed) > 0
	close(file.release)
	must(t, errors.Join(err, <-committed))
	if early {
		t.Fatal("Commit returned before fsync")
	}
}

func TestConcurrentRunsShareOneKeyAndVerifyWhileLive(t *testing.T) {
	state := t.TempDir()
	var runs sync.WaitGroup
	for i := range 6 {
		runs.Go(func() {
			run := fmt.Sprint("r", i)
			w, err := audit.Create(state, run, encode.Event)
			if err != nil {
				t.Error(err)
				return
			}
			var writers sync.WaitGroup
			for range 4 {
				writers.Go(func() {
					for range 5 {
						_, recordErr := w.Record(audit.Event{Type: "request"})
						seq, commitErr := w.Commit(audit.Event{Type: "write"})
						report, err := records.Verify(state, run)
						if err := errors.Join(recordErr, commitErr, err); err != nil || !report.Live || report.Signed < seq {
							t.Errorf("%+v after commit %d: %v", report, seq, err)
						}
					}
				})
			}
			writers.Wait()
			if err := w.Close(); err != nil {
				t.Error(err)
			}
		})
	}
	runs.Wait()
	for _, path := range []string{format.PrivateKeyFile, "heads/r0", "runs/r0/audit.jsonl", "runs/r0", "keys"} {
		info, err := os.Stat(filepath.Join(state, path))
		must(t, err)
		if info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
	}
	must(t, os.Remove(filepath.Join(state, format.PrivateKeyFile))) // the public key must be the winner's too
	for i := range 6 {
		if got := verified(t, state, fmt.Sprint("r", i)); got != (records.Report{Closed: true, Lines: 40, Signed: 40}) {
			t.Errorf("%+v", got)
		}
	}
}

func TestCreateRefusesBadAndUsedIDs(t *testing.T) {
	state := t.TempDir()
	must(t, create(t, state, "used").Close())
	for _, run := range []string{"used", "", "..", "../x", "a/b", ".hidden", "a\n"} {
		if _, err := audit.Create(state, run, encode.Event); err == nil {
			t.Errorf("created %q", run)
		}
	}
	if !verified(t, state, "used").Closed {
		t.Error("the first record was disturbed")
	}
}

func TestKilledRunIsWholeAndKeepsItsCommits(t *testing.T) {
	if state := os.Getenv("AUDIT_TEST_CHILD_STATE"); state != "" {
		for w := create(t, state, "r"); ; {
			seq, err := w.Commit(audit.Event{Type: "write"})
			must(t, err)
			fmt.Println(seq)
		}
	}
	state := t.TempDir()
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), "AUDIT_TEST_CHILD_STATE="+state)
	stdout, err := child.StdoutPipe()
	must(t, err)
	must(t, child.Start())
	for lines := bufio.NewScanner(stdout); lines.Scan() && lines.Text() != "10"; {
	}
	must(t, child.Process.Kill())
	_ = child.Wait()
	if got := verified(t, state, "r"); got.Live || got.Closed || got.Signed < 10 {
		t.Fatalf("%+v", got)
	}
}

func BenchmarkRecord(b *testing.B) {
	w := create(b, b.TempDir(), "r")
	event := audit.Event{
		Type: "request", Layer: "network", Verdict: "allowed", Method: "GET", URL: "https://docs.test/guide/start?q=install&page=2",
		Header: http.Header{"Accept": {"*/*"}, "Cookie": {"a=b"}, "Referer": {"https://docs.test/"}, "User-Agent": {"Mozilla/5.0"}},
	}
	for b.Loop() {
		_, err := w.Record(event)
		must(b, err)
	}
}

func BenchmarkCommit(b *testing.B) {
	w := create(b, b.TempDir(), "r")
	for b.Loop() {
		_, err := w.Commit(audit.Event{Type: "request", Write: true})
		must(b, err)
	}
}
