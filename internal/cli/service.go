package cli

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/signal"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"sallyport/internal/run/notice"
	"sallyport/internal/run/supervisor"
	"sallyport/internal/service/endpoint"
	"sallyport/internal/service/server"
	"sallyport/internal/service/systemd"
	"sallyport/internal/service/token"
	"sallyport/internal/state/statedir"
	"sallyport/policy"
)

// daemon is the life of `serve`: start, reload, drain.
type daemon struct {
	flags       *serveFlags
	config      supervisor.Config
	notices     *notice.Printer
	manager     *systemd.Manager
	service     *server.Service
	console     *consoleHost // nil if there is none
	certificate atomic.Pointer[tls.Certificate]
}

func serve(cmd *cobra.Command, f *serveFlags) error {
	// Caught first: left alone, SIGHUP would end a service that is still starting.
	reloads, stops := make(chan os.Signal, 1), make(chan os.Signal, 2)
	signal.Notify(reloads, syscall.SIGHUP)
	signal.Notify(stops, syscall.SIGINT, syscall.SIGTERM)
	stopping, stop := signal.NotifyContext(cmd.Context(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()

	d := &daemon{flags: f, config: baseConfig(cmd)}
	if err := f.logs.apply(&d.config); err != nil {
		return err
	}
	defer f.logs.flush()
	d.notices = notice.New(d.config.Stderr)
	files, err := f.read()
	if err != nil {
		return err
	}
	if d.config.Approvers, err = endpoint.GroupIDs(f.approvers); err != nil {
		return fmt.Errorf("--approver-group: %w", err)
	}
	if d.manager, err = systemd.Find("cdp", "metrics", "console"); err != nil {
		return exitError{code: exitFailure, err: err}
	}
	cdp, err := d.listen("cdp", "--listen", f.listen, d.notForOtherMachines(cmd, files))
	if err != nil {
		return err
	}
	defer func() { _ = cdp.Close() }()
	if d.config.StateDir, err = stateDir(cmd); err != nil {
		return exitError{code: exitFailure, err: err}
	}
	d.certificate.Store(files.certificate)
	if err := d.attachConsole(cmd, files); err != nil {
		return err
	}
	stopRetention, err := f.retention.start(stopping, d.config)
	if err != nil {
		return err
	}
	defer stopRetention()
	if d.service, err = server.New(d.config, server.Options{MaxRuns: f.maxRuns, Warm: f.warm, Version: buildVersion()}); err != nil {
		return exitError{code: exitFailure, err: err}
	}
	defer d.service.Close()
	stopMetrics, err := d.serveMetrics()
	if err != nil {
		return exitError{code: exitFailure, err: err}
	}
	defer stopMetrics()
	if d.console != nil && !d.console.onDemand {
		if err := d.console.announce(); err != nil {
			return exitError{code: exitFailure, err: err}
		}
	}
	if err := d.service.Load(stopping, files.policies, files.admission); stopping.Err() != nil {
		return nil
	} else if err != nil {
		return exitError{code: exitFailure, err: err}
	}
	address, stopCDP := d.open(cdp, withHealth(d.service, d.service), true)
	defer stopCDP()
	d.notices.Say("listening on %s", address)
	d.service.Announce(address)

	d.manager.Ready()
	defer d.manager.Watch(func() string { return fmt.Sprintf("%d of %d runs", d.service.Active(), f.maxRuns) })()
	for {
		select {
		case <-reloads:
			d.reload(stopping)
		case sig := <-stops:
			d.manager.Stopping()
			if sig == syscall.SIGTERM {
				d.drain(stopping, reloads, stops)
			}
			return nil
		}
	}
}

// hasMCPToken counts an expired one too, which must not keep a service from starting again.
func (d *daemon) hasMCPToken(cmd *cobra.Command, files servedFiles) bool {
	flag, _ := cmd.Flags().GetString("state-dir")
	dir, err := statedir.Locate(flag)
	if err != nil {
		return false // stateDir reports it.
	}
	tokens, err := token.List(dir)
	if err != nil {
		d.notices.Warn("no MCP client is admitted: %v", err)
	}
	return slices.ContainsFunc(tokens, func(t token.Token) bool {
		return slices.ContainsFunc(files.policies, func(p *policy.Policy) bool { return p.Name == t.Policy && !t.Personal() })
	})
}

// notForOtherMachines says why the CDP port must stay on loopback, or is "".
func (d *daemon) notForOtherMachines(cmd *cobra.Command, files servedFiles) string {
	switch {
	case !d.hasMCPToken(cmd, files) && !files.hasToken():
		return "is open to other machines; add --token-file FILE, or listen on 127.0.0.1; for MCP clients alone, first run `sallyport token create`"
	case files.certificate == nil && !d.flags.plainHTTP:
		return "is open to other machines without TLS, so tokens and pages would cross the network in the clear; " +
			"listen on 127.0.0.1, give --tls-cert and --tls-key, or add --plain-http if something else encrypts"
	}
	return ""
}

// listen prefers systemd's socket of that name. An objection, if there is one, keeps it on loopback.
func (d *daemon) listen(name, flag, address, objection string) (net.Listener, error) {
	inherited := d.manager.Listener(name)
	if inherited != nil {
		flag, address = "systemd's socket", inherited.Addr().String()
	}
	resolved, err := net.ResolveTCPAddr("tcp", address)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w; give an address such as 127.0.0.1:9222", flag, err)
	case !resolved.IP.IsLoopback() && objection != "":
		return nil, fmt.Errorf("%s %q %s", flag, address, objection)
	case inherited != nil:
		return inherited, nil
	}
	listener, err := listen(flag, resolved.String())
	if err != nil {
		return nil, exitError{code: exitFailure, err: err}
	}
	return listener, nil
}

// open serves h, with TLS if that is wanted and there is a certificate.
func (d *daemon) open(l net.Listener, h http.Handler, wantTLS bool) (address string, stop func()) {
	if !wantTLS || d.certificate.Load() == nil {
		return "http://" + l.Addr().String(), endpoint.Listen(l, h)
	}
	return "https://" + l.Addr().String(), endpoint.ListenTLS(l, h, serverTLS(d.certificate.Load))
}

func serverTLS(certificate func() *tls.Certificate) *tls.Config {
	return &tls.Config{
		MinVersion:     tls.VersionTLS12,
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return certificate(), nil },
	}
}

func (d *daemon) serveMetrics() (stop func(), err error) {
	if d.flags.metrics == "" && d.manager.Listener("metrics") == nil {
		return func() {}, nil
	}
	listener, err := d.listen("metrics", "--metrics", d.flags.metrics, "")
	if err != nil {
		return nil, err
	}
	address, stop := d.open(listener, withHealth(metricsRoutes(d.config), d.service), d.flags.metricsTLS)
	d.notices.Say("metrics on %s/metrics", address)
	return stop, nil
}

// withHealth answers probes, which carry no token and learn nothing of any run.
func withHealth(next http.Handler, service *server.Service) http.Handler {
	probes := endpoint.WithDeadlines(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/healthz" {
			service.Active() // It hangs if the service does.
		} else if err := service.Ready(); err != nil {
			http.Error(w, "not ready: "+err.Error(), http.StatusServiceUnavailable)
			return
		}
		_, _ = fmt.Fprintln(w, "ok") // The prober may have left.
	}))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/healthz" || r.URL.Path == "/readyz" {
			probes.ServeHTTP(w, r)
		} else {
			next.ServeHTTP(w, r)
		}
	})
}

func (d *daemon) reload(ctx context.Context) {
	files, err := d.flags.read()
	if err == nil {
		err = d.service.Load(ctx, files.policies, files.admission)
	}
	if err == nil {
		d.certificate.Store(files.certificate)
		if d.console != nil {
			d.console.trust(files.proxy, files.hubSecret)
		}
	}
	d.config.Metrics.Reloaded(err == nil)
	if err != nil {
		outcome := "all stays as it was"
		// A mistake in one team's policy must not hold up an urgent denial.
		if lists, err := loadDenyLists(d.flags.denyFiles); err == nil && len(lists) > 0 && d.service.Deny(lists) == nil {
			outcome = "only additions to the deny list are in force"
		}
		d.notices.Warn("the reload failed, and %s: %v", outcome, err)
	} else {
		d.notices.Say("reloaded; policies in force: %d; denied hosts: %d", len(files.policies), files.policies[0].DeniedHosts())
	}
}

// drain still reloads, so that a host can be closed to the last runs.
func (d *daemon) drain(ctx context.Context, reloads, stops <-chan os.Signal) {
	drained, deadline := d.service.Drain(time.Now().Add(d.flags.drain)), time.After(d.flags.drain)
	if active := d.service.Active(); active > 0 {
		d.notices.Say("draining for up to %s; runs left: %d", d.flags.drain, active)
	}
	for {
		select {
		case <-reloads:
			d.reload(context.WithoutCancel(ctx))
			continue
		case <-drained:
		case <-deadline:
		case <-stops:
		}
		return
	}
}
