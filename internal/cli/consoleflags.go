package cli

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"

	"github.com/spf13/cobra"

	"sallyport/internal/run/notice"
	"sallyport/internal/run/supervisor"
)

const (
	serveConsole = "127.0.0.1:9224"
	freePort     = "127.0.0.1:0"
)

type consoleFlags struct{ address, url string }

func (f *consoleFlags) register(cmd *cobra.Command, defaultAddress, usage string) {
	cmd.Flags().StringVar(&f.address, "console", defaultAddress, usage)
	cmd.Flags().StringVar(&f.url, "console-url", "", "`URL` at which people reach the console, if that is not its own address")
}

// publicURL returns nil if none is given.
func (f *consoleFlags) publicURL() (*url.URL, error) {
	if f.url == "" {
		return nil, nil
	}
	u, err := url.Parse(f.url)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" ||
		!strings.EqualFold(strings.TrimSuffix(f.url, "/"), u.Scheme+"://"+u.Host) {
		return nil, errors.New("--console-url must be a scheme and a host, with no path, such as https://sallyport.example.com")
	}
	return &url.URL{Scheme: u.Scheme, Host: strings.ToLower(u.Host)}, nil
}

// host checks the flags. Off loopback it wants a certificate, or plain.
func (f *consoleFlags) host(c supervisor.Config, address string, certificate func() *tls.Certificate, plain bool) (*consoleHost, error) {
	h := &consoleHost{address: address, state: c.StateDir, notices: notice.New(c.Stderr)}
	resolved, err := net.ResolveTCPAddr("tcp", address)
	switch {
	case err != nil:
		return nil, fmt.Errorf("--console: %w; give an address such as %s", err, serveConsole)
	case resolved.IP.IsLoopback():
	case certificate != nil:
		h.certificate = certificate
	case !plain:
		return nil, fmt.Errorf("the console at %q would be open to other machines without TLS; listen on 127.0.0.1, "+
			"give serve or hub --tls-cert and --tls-key, or add --plain-http if something else encrypts", address)
	}
	h.address = resolved.String()
	h.public, err = f.publicURL()
	return h, err
}

// attachToRun gives a run its console: at once if --console names an address, else at the first need.
func (f *consoleFlags) attachToRun(cmd *cobra.Command, c *supervisor.Config, plain bool) error {
	address := f.address
	switch {
	case address == "" && f.url != "":
		return errors.New("--console-url needs the address that it leads to; add --console ADDRESS")
	case address == "" && cmd.Flags().Changed("console"):
		return nil
	case address == "":
		address = freePort
	}
	h, err := f.host(*c, address, nil, plain)
	if err != nil {
		return err
	}
	h.attach(c, f.address != "")
	return nil
}
