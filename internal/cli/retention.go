package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"sallyport/internal/record/retention"
	"sallyport/internal/run/notice"
	"sallyport/internal/run/supervisor"
)

type retentionFlags struct{ keepFor, keepSize string }

func (f *retentionFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.keepFor, "keep-for", "", "remove runs that ended longer ago than this `duration`, such as 90d or 36h (default: keep all)")
	cmd.Flags().StringVar(&f.keepSize, "keep-size", "", "remove the oldest runs while all take more than this `size`, such as 10GiB (default: keep all)")
}

// start also runs without limits, to clear what killed runs left.
func (f *retentionFlags) start(ctx context.Context, c supervisor.Config) (stop func(), err error) {
	var limits retention.Limits
	if f.keepFor != "" {
		if limits.Age, err = retention.ParseAge(f.keepFor); err != nil {
			return nil, fmt.Errorf("--keep-for: %w", err)
		}
	}
	if f.keepSize != "" {
		if limits.Size, err = retention.ParseSize(f.keepSize); err != nil {
			return nil, fmt.Errorf("--keep-size: %w", err)
		}
	}
	return retention.Start(ctx, c.StateDir, limits, notice.New(c.Stderr)), nil
}
