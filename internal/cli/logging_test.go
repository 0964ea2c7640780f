package cli

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/spf13/cobra"

	"sallyport/internal/run/notice"
	"sallyport/internal/run/supervisor"
)

func TestAutoChoosesTheJournalOnlyIfStderrIsIt(t *testing.T) {
	var stat syscall.Stat_t
	if err := syscall.Fstat(syscall.Stderr, &stat); err != nil {
		t.Fatal(err)
	}
	for value, want := range map[string]bool{"": false, "junk": false, "0:0": false, fmt.Sprintf("%d:%d", stat.Dev, stat.Ino): true} {
		t.Setenv("JOURNAL_STREAM", value)
		w, err := (&logFlags{format: "auto"}).log(os.Stderr) // Nothing is written to it.
		if _, got := w.(*notice.Log); got != want || err != nil {
			t.Errorf("JOURNAL_STREAM=%s gave %T, %v", value, w, err)
		}
	}
}

func TestLogFlagsKeepTheStreamApartFromTheLog(t *testing.T) {
	var stdout, stderr strings.Builder
	var f logFlags
	cmd, c := &cobra.Command{}, supervisor.Config{Stderr: &stderr}
	cmd.SetOut(&stdout)
	f.register(cmd)
	f.format, f.auditStdout = "xml", true
	if err := f.apply(&c); err == nil || !strings.Contains(err.Error(), "give auto, text, json or journal") {
		t.Errorf("an unknown format gave %v", err)
	}
	f.format = "json"
	if err := f.apply(&c); err != nil {
		t.Fatal(err)
	}
	c.AuditStream("r1", []byte(`{"v":1}`))
	cmd.PrintErrln("sallyport: plain")
	f.flush()
	if stdout.String() != `{"run":"r1","v":1}`+"\n" || !strings.HasSuffix(stderr.String(), `"level":"INFO","message":"plain"}`+"\n") {
		t.Errorf("stdout: %s\nstderr: %s", &stdout, &stderr)
	}
}
