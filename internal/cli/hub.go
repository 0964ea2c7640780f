package cli

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/signal"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"sallyport/internal/answer/console"
	"sallyport/internal/answer/control"
	"sallyport/internal/answer/hub"
	"sallyport/internal/service/connect"
	"sallyport/internal/service/endpoint"
	"sallyport/internal/service/token"
)

type hubFlags struct {
	servers, services  []string
	secretFile, caFile string
	tlsCert, tlsKey    string
	plainHTTP          bool
	console            consoleFlags
	signOn             signOnFlags
	logs               logFlags
}

func newHubCommand() *cobra.Command {
	var f hubFlags
	cmd := &cobra.Command{
		Use:   "hub --server URL... --secret-file FILE",
		Short: "Serve one console for several servers",
		Example: `  sallyport hub --server https://a.example.com:9224 --server https://b.example.com:9224 --secret-file hub-secret
  sallyport hub --service https://sallyport-pods.sallyport.svc:9224 --secret-file hub-secret --ca-file ca.crt`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return serveHub(cmd, &f) },
	}
	flags := cmd.Flags()
	flags.Var((*listFlag)(&f.servers), "server", "`URL` of one server's console")
	flags.Var((*listFlag)(&f.services), "service", "`URL` whose host has an address for each server, as a headless Service does")
	flags.StringVar(&f.secretFile, "secret-file", "", "`file` with the secret of the servers' --hub-secret-file")
	flags.StringVar(&f.caFile, "ca-file", "", "PEM `file` of the authority behind the servers' certificates")
	flags.StringVar(&f.tlsCert, "tls-cert", "", "PEM `file` with the certificate chain for a --console off loopback")
	flags.StringVar(&f.tlsKey, "tls-key", "", "PEM `file` with that certificate's key")
	flags.BoolVar(&f.plainHTTP, "plain-http", false, "something else encrypts, so allow http between machines, to the servers and to --console")
	f.console.register(cmd, serveConsole, "`address` for the web console")
	f.signOn.register(cmd)
	f.logs.registerFormat(cmd)
	return cmd
}

func (f *hubFlags) addresses() (c hub.Config, err error) {
	if n := len(f.servers) + len(f.services); n == 0 || n > hub.MaxServers {
		return c, fmt.Errorf("give from 1 to %d of --server URL and --service URL", hub.MaxServers)
	}
	var seen []string
	parse := func(flag string, texts []string) (all []*url.URL) {
		for _, text := range texts {
			u, bad := hub.ParseAddress(text, f.plainHTTP)
			if bad == nil && slices.Contains(seen, u.Host) {
				bad = fmt.Errorf("%s is given twice; drop one", u.Host)
			}
			if bad != nil {
				err = fmt.Errorf("%s: %w", flag, bad)
				return nil
			}
			all, seen = append(all, u), append(seen, u.Host)
		}
		return all
	}
	c.Servers, c.Services = parse("--server", f.servers), parse("--service", f.services)
	return c, err
}

// hubFiles is all that a reload reads again.
type hubFiles struct {
	trust       hub.Trust
	certificate *tls.Certificate
	proxy       *console.Proxy
}

func (f *hubFlags) read() (files hubFiles, err error) {
	switch {
	case f.secretFile == "":
		return files, errors.New("give --secret-file, with the secret of the servers' --hub-secret-file; make one with `openssl rand -hex 32`")
	case f.console.address == "":
		return files, errors.New("a hub is a console; give --console an address")
	case (f.tlsCert == "") != (f.tlsKey == ""):
		return files, errors.New("TLS needs both --tls-cert and --tls-key")
	}
	if files.trust.Secret, err = endpoint.ReadToken(f.secretFile); err != nil {
		return files, fmt.Errorf("--secret-file: %w", err)
	}
	if f.caFile != "" {
		if files.trust.Roots, err = connect.ReadAuthorities(f.caFile); err != nil {
			return files, err
		}
	}
	if files.certificate, err = readCertificate(f.tlsCert, f.tlsKey); err != nil {
		return files, err
	}
	if files.proxy, err = f.signOn.read(nil); files.proxy != nil && files.proxy.Secret == files.trust.Secret {
		return files, errors.New("--sso-secret-file and --secret-file hold the same secret, with which a server could sign on as anyone; make another")
	}
	return files, err
}

// serveHub opens no control socket: its user is a pod's or a service's, and no answer may bear that name.
func serveHub(cmd *cobra.Command, f *hubFlags) error {
	reloads := make(chan os.Signal, 1)
	signal.Notify(reloads, syscall.SIGHUP)
	ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	c := baseConfig(cmd)
	if err := f.logs.apply(&c); err != nil {
		return err
	}
	defer f.logs.flush()
	servers, err := f.addresses()
	if err != nil {
		return err
	}
	files, err := f.read()
	if err != nil {
		return err
	}
	var certificate atomic.Pointer[tls.Certificate]
	var current func() *tls.Certificate
	if certificate.Store(files.certificate); files.certificate != nil {
		current = certificate.Load
	}
	host, err := f.console.host(c, f.console.address, current, f.plainHTTP)
	if err != nil {
		return err
	}
	if host.state, err = stateDir(cmd); err != nil {
		return exitError{code: exitFailure, err: err}
	}
	people, err := token.List(host.state)
	if err != nil {
		return exitError{code: exitFailure, err: err}
	} else if files.proxy == nil && !slices.ContainsFunc(people, token.Token.Personal) {
		host.notices.Warn("nobody can sign in yet; run `sallyport token create NAME --role approver`, or give the --sso flags")
	}
	servers.Interval, servers.Report = time.Second, func(s hub.State) {
		if s.Up {
			host.notices.Say("%s", s)
		} else {
			host.notices.Warn("%s", s)
		}
	}
	host.fleet, host.registry, host.proxy = hub.Start(ctx, servers, files.trust), new(control.Registry), files.proxy
	defer host.close()
	if err := host.announce(); err != nil {
		return exitError{code: exitFailure, err: err}
	}
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-reloads:
		}
		if files, err = f.read(); err != nil {
			host.notices.Warn("the reload failed, and all stays as it was: %v", err)
			continue
		}
		certificate.Store(files.certificate)
		host.fleet.Trust(files.trust)
		host.trust(files.proxy, "")
		host.notices.Say("reloaded")
	}
}
