package doctor

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sallyport/policy/policyfile"
	"sallyport/sandbox/cgroup"
	"sallyport/sandbox/remedy"
)

func TestALackingLimitFailsOnlyAPolicyThatSetsIt(t *testing.T) {
	lacks := &cgroup.LimitsError{Memory: true, Err: errors.New("no controller"), Remedy: "Delegate it."}
	if f := checkCgroups("cgroup v2", lacks); f.Status != Warning || f.Fix != lacks.Remedy {
		t.Errorf("cgroups: %+v", f)
	}
	for limits, want := range map[string]Status{"{memory: 1GiB}": Failed, "{pids: 500}": OK, "{}": OK} {
		p, err := policyfile.Parse("p.yaml", []byte("version: 1\nname: p\nhosts: {read: [a.test]}\nlimits: "+limits))
		if err != nil {
			t.Fatal(err)
		}
		if got := (Doctor{}).checkPolicy(Policy{Policy: p}, lacks); len(got) != 1 || got[0].Status != want {
			t.Errorf("limits: %s gives %+v, want %s", limits, got, want)
		}
	}
}

func TestTheStateFolder(t *testing.T) {
	dir := t.TempDir()
	open, file := filepath.Join(dir, "open"), filepath.Join(dir, "file")
	if err := errors.Join(os.Chmod(dir, 0o700), os.Mkdir(open, 0o700), os.Chmod(open, 0o777), os.WriteFile(file, nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]Status{dir: OK, dir + "/new/state": OK, open: Warning, file: Failed, file + "/state": Failed} {
		if got := checkState(path); got.Status != want || (got.Fix == "") != (want == OK) {
			t.Errorf("%s: %+v, want %s", path, got, want)
		}
	}
	if _, err := os.Stat(dir + "/new"); err == nil {
		t.Error("the check made the folder")
	}
}

func TestAForbiddenBoxIsPrintedWithItsRemedyAsPlainText(t *testing.T) {
	err := fmt.Errorf("start: %w", &remedy.ForbiddenError{Err: errors.New("denied\x1b[2J"), Remedy: "Allow it; then retry."})
	var out strings.Builder
	if err := Print(&out, []Finding{failure("namespaces", err, "unused")}); err != nil {
		t.Fatal(err)
	}
	if got := out.String(); !strings.Contains(got, "fix: Allow it; then retry.\n") || !strings.Contains(got, "failures: 1") || strings.Contains(got, "\x1b") {
		t.Errorf("printed %q", got)
	}
}
