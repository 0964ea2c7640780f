package retention

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"sallyport/internal/run/notice"
	"sallyport/internal/state/statedir"
)

// ClearKilled removes, once and in the background, the files in transit that killed runs left.
// It is for a process that keeps no retention going. The newest go first, since stop may come soon.
func ClearKilled(state string, notices *notice.Printer) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		s := &sweeper{state: state, notices: notices}
		ids, _ := statedir.Runs(state) // Then the run's own record fails too, and says why.
		for _, id := range slices.Backward(ids) {
			if ctx.Err() != nil {
				return
			}
			if _, err := os.Lstat(filepath.Join(statedir.RunDir(state, id), "exchange")); err == nil {
				s.inspect(id, true)
			}
		}
	}()
	return func() { cancel(); <-done }
}
