// Package skips lists the tests that strict mode lets skip, and why. Any other skip is a failure there.
package skips

import (
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"sallyport/internal/testenv"
)

// Need is something that a machine may lack, with the tests that need it.
type Need struct {
	// Mark follows each of these tests that internal/e2e/README.md cites.
	Mark, Reason string
	// Lacking keeps a test from skipping unnoticed where it could run.
	Lacking func() bool
	// Tests has, by folder, names that stand for their subtests too.
	Tests map[string]string
}

// Needs is the whole list.
var Needs = []Need{
	{
		Mark: "root", Reason: "only root can act as another user",
		Lacking: func() bool { return !testenv.CanChangeUser() },
		Tests: map[string]string{
			"internal/cli":              "TestRootRemovesARunAsTheFoldersOwner",
			"internal/run/chromium":     "TestAsOrdinaryUser",
			"internal/e2e/answer":       "TestAnotherUserIsRefusedEvenWithWideModes",
			"internal/e2e/limits":       "TestWithoutCgroupsDefaultsWarnOnce TestWithoutCgroupsASetLimitStopsTheStart",
			"internal/e2e/load":         "TestTheSupervisorReturnsToItsLevel/direct",
			"internal/e2e/operate":      "TestOnlyApproversReachTheService TestAViewersGroupGetsOnlyAViewersLink",
			"internal/service/endpoint": "TestAnotherUserNeedsAToken TestNoTokenIsNotAnEmptyToken TestGroupAdmits TestOnlyOurUserMayNameLocalFiles",
			"internal/cli/install":      "TestRootRunsNoBrowserThatAnotherUserPinned",
			"internal/run/shim":         "TestAnotherUsersShimIsRefused",
			"internal/service/token":    "TestRootLeavesFilesToTheFoldersOwner",
			"internal/guard/vault":      "TestRootLeavesTheVaultToTheFoldersOwner",
			"sandbox":                   "TestRootKeepsAnotherUsersFolderTheirs TestAsOrdinaryUser TestAsRootWithGroups TestAsRootWithoutSysAdmin",
			"sandbox/cgroup":            "TestLimitsThatCannotBeHadStopTheStart",
			"sandbox/remedy":            "TestRootWithNoOtherUIDIsRefused",
		},
	},
	{
		// On v2 a process needs a cgroup to itself, which none has under `go test`.
		Mark: "cgroups", Reason: "cgroup v1 is not writable here; `make test-vm` covers v2",
		Lacking: func() bool { return unix.Access("/sys/fs/cgroup/memory/cgroup.procs", unix.W_OK) != nil },
		Tests: map[string]string{
			"internal/e2e/limits": "TestAPageThatEatsMemoryEndsOnlyItsOwnRun TestABrowserThatCannotStartInItsMemorySaysSoInTheRecord " +
				"TestRunExitsWith124WhenMemoryRunsOut TestGroupsOfAKilledSupervisorAreSweptAndOthersKept " +
				"TestATabTooManyIsRefusedAndNamesTheLimit TestAPageThatEatsThreadsEndsItsBrowserAndNamesTheLimit TestTheDefaultLimitsHoldManyTabs",
			"sandbox/cgroup": "TestProgramStartsInsideItsGroupWhichEndsWithIt TestMemoryLimitEndsTheWholeBoxAndNoOther TestMemoryLimitLeavesNoSwap " +
				"TestPIDsLimitRefusesForks TestCPULimitSlowsTheBox TestUsageIsCountedWithAndWithoutAGroup TestSweepRemovesOnlyAbandonedGroups",
		},
	},
	{
		Mark: "forms", Reason: "the real forms are not part of the project; SALLYPORT_TEST_FORMS names their file",
		Lacking: func() bool { return os.Getenv("SALLYPORT_TEST_FORMS") == "" },
		Tests:   map[string]string{"cdpgate/internal/page": "TestRealForms"},
	},
	{
		Mark: "apps", Reason: "`make test-apps` installs the applications and runs it",
		Lacking: func() bool { return os.Getenv("SALLYPORT_TEST_APPS") != "1" },
		Tests: map[string]string{
			"internal/e2e/apps": "TestAFirstRunAsksOnceForEachOperationAndTheNextOnlyForCommits TestOneQuestionForEachCommit " +
				"TestASignInWithPlaceholdersFillsAServerAction TestNothingChangesUnderReadOnly " +
				"TestOutlineIsHalfOfPlaywrightsSnapshotAndReachesEveryControl",
		},
	},
}

// Find returns the need that lists a test of a folder, or nil.
func Find(folder, test string) *Need {
	for i, need := range Needs {
		for name := range strings.FieldsSeq(need.Tests[folder]) {
			if strings.HasPrefix(test+"/", name+"/") {
				return &Needs[i]
			}
		}
	}
	return nil
}
