package limits

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/cdptest"
)

// groupsOf finds the cgroups of the browsers of a serve.
func groupsOf(t *testing.T, serve *cdptest.Serve) (groups []string) {
	held, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", serve.Process.Pid))
	for _, fd := range held {
		if path, _ := filepath.EvalSymlinks(fd); strings.HasPrefix(filepath.Base(path), "sallyport-box-") {
			groups = append(groups, path)
		}
	}
	if len(groups) == 0 {
		t.Fatal("the browser has no cgroup")
	}
	return groups
}

func TestGroupsOfAKilledSupervisorAreSweptAndOthersKept(t *testing.T) {
	needLimits(t)
	policy := site(t, "{}")
	killed, living := cdptest.StartServe(t, policy), cdptest.StartServe(t, policy)
	client, page := killed.Connect(t), living.Connect(t).NewPage(t, "")
	client.NewPage(t, "")
	left, kept := groupsOf(t, killed), groupsOf(t, living)
	if err := killed.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	killed.Stop(t)
	awaitEmpty(t, left)

	cdptest.StartServe(t, policy)
	for _, group := range left { // Another suite's sweep may hold one just now.
		testenv.Eventually(t, group+" is gone", func() bool {
			_, err := os.Stat(group)
			return errors.Is(err, fs.ErrNotExist)
		})
	}
	for _, group := range kept {
		_, err := os.Stat(group)
		testenv.Check(t, err)
	}
	page.Navigate(t, "https://site.test/")
}

func awaitEmpty(t *testing.T, groups []string) {
	for _, group := range groups {
		testenv.Eventually(t, group+" is empty", func() bool {
			tasks, _ := os.ReadFile(filepath.Join(group, "cgroup.procs"))
			return len(tasks) == 0
		})
	}
}
