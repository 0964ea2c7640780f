package main

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"sallyport/internal/endpoint"
	"sallyport/internal/metrics"
	"sallyport/internal/supervisor"
	"sallyport/policy"
)

func addModeFlags(cmd *cobra.Command, overrides *policy.Overrides) {
	cmd.Flags().BoolVar(&overrides.DryRun, "dry-run", false, "refuse and record each write that no rule allows")
	cmd.Flags().BoolVar(&overrides.ReadOnly, "read-only", false, "refuse every write, even one that a rule allows")
}

// supervisorConfig does what run and serve share. An empty metricsAddr serves no metrics.
func supervisorConfig(cmd *cobra.Command, metricsAddr string) (c supervisor.Config, stopMetrics func(), err error) {
	// A closed stderr must not end a run. Ignoring the signal would pass to the agent.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	c = supervisor.Config{Metrics: metrics.New(), Stderr: cmd.ErrOrStderr()}
	if c.StateDir, err = stateDir(cmd); err != nil || metricsAddr == "" {
		return c, func() {}, err
	}
	listener, err := listen("--metrics", metricsAddr)
	if err != nil {
		return c, nil, err
	}
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", c.Metrics.Handler())
	_, _ = fmt.Fprintf(c.Stderr, "sallyport: metrics on http://%s/metrics\n", listener.Addr())
	return c, endpoint.Listen(listener, mux), nil
}

func listen(flag, address string) (net.Listener, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; give a free address such as 127.0.0.1:0", flag, err)
	}
	return listener, nil
}
