package cli

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"sallyport/internal/box/ownport"
	"sallyport/internal/run/supervisor"
	"sallyport/internal/service/endpoint"
	"sallyport/internal/service/metrics"
	"sallyport/policy"
)

func addModeFlags(cmd *cobra.Command, overrides *policy.Overrides) {
	cmd.Flags().BoolVar(&overrides.DryRun, "dry-run", false, "refuse and record each write that no rule allows")
	cmd.Flags().BoolVar(&overrides.ReadOnly, "read-only", false, "refuse every write, even one that a rule allows")
}

// baseConfig is what every supervising command starts from. It has no state folder yet.
func baseConfig(cmd *cobra.Command) supervisor.Config {
	// A closed stderr must not end a run. Ignoring the signal would pass to the agent.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	c := supervisor.Config{Metrics: metrics.New(), Stderr: cmd.ErrOrStderr()}
	c.Metrics.BuildInfo(buildVersion())
	return c
}

// supervisorConfig is for a process of one run. An empty metricsAddr serves no metrics.
func supervisorConfig(cmd *cobra.Command, metricsAddr string) (c supervisor.Config, stopMetrics func(), err error) {
	c = baseConfig(cmd)
	if c.StateDir, err = stateDir(cmd); err != nil || metricsAddr == "" {
		return c, func() {}, err
	}
	listener, err := listen("--metrics", metricsAddr)
	if err != nil {
		return c, nil, err
	}
	_, _ = fmt.Fprintf(c.Stderr, "sallyport: metrics on http://%s/metrics\n", listener.Addr())
	return c, endpoint.Listen(listener, metricsRoutes(c)), nil
}

func metricsRoutes(c supervisor.Config) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", c.Metrics.Handler())
	return endpoint.WithDeadlines(mux)
}

func listen(flag, address string) (net.Listener, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; give a free address such as 127.0.0.1:0", flag, err)
	}
	return ownport.Marked(listener), nil
}
