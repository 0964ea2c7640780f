// Package records reads, follows, verifies, lists and removes the records that [sallyport/audit] has written.
package records

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"sallyport/audit/internal/format"
)

// Files names all that the outcome of [Verify] depends on, besides whether the run is live.
func Files(stateDir, run string) []string {
	return []string{format.RecordPath(stateDir, run), format.HeadPath(stateDir, run), filepath.Join(stateDir, format.PrivateKeyFile), filepath.Join(stateDir, format.PublicKeyFile)}
}

// Runs lists, sorted, every run of which a folder or a head is left in stateDir, but for those that
// [Remove] has begun to take.
func Runs(stateDir string) ([]string, error) {
	var runs []string
	for _, folder := range []string{"runs", "heads"} {
		entries, err := os.ReadDir(filepath.Join(stateDir, folder))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("list runs: %w", err)
		}
		for _, entry := range entries {
			strayFile := folder == "runs" && entry.Type().IsRegular()
			if !strayFile && format.CheckRunID(entry.Name()) == nil {
				runs = append(runs, entry.Name())
			}
		}
	}
	slices.Sort(runs)
	runs = slices.Compact(runs)
	leaving, _ := os.ReadDir(filepath.Join(stateDir, removingFolder)) // If unreadable, its runs show as broken.
	for _, entry := range leaving {
		if i, listed := slices.BinarySearch(runs, entry.Name()); listed && Gone(stateDir, entry.Name()) {
			runs = slices.Delete(runs, i, i+1)
		}
	}
	return runs, nil
}
