package cli

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/net/http/httpguts"

	"sallyport/internal/answer/console"
	"sallyport/internal/service/endpoint"
)

// signOnFlags describe a single-sign-on proxy.
type signOnFlags struct {
	from       []string
	secretFile string
	proxy      console.Proxy
}

func (f *signOnFlags) register(cmd *cobra.Command) {
	flags, p := cmd.Flags(), &f.proxy
	flags.Var((*listFlag)(&f.from), "sso-proxy", "IP `address` or CIDR range of a single-sign-on proxy in front of the console")
	flags.StringVar(&f.secretFile, "sso-secret-file", "", "`file` with the secret that the proxy sends as Sallyport-Proxy-Secret")
	flags.StringVar(&p.IdentityHeader, "sso-header", "", "`header` in which the proxy names the person, such as X-Forwarded-Email")
	flags.StringVar(&p.GroupsHeader, "sso-groups-header", "", "`header` in which the proxy lists the person's groups, with commas")
	flags.Var((*listFlag)(&p.Approvers.Identities), "sso-approver", "`identity` that signs on as an approver")
	flags.Var((*listFlag)(&p.Viewers.Identities), "sso-viewer", "`identity` that signs on as a viewer")
	flags.Var((*listFlag)(&p.Approvers.Groups), "sso-approver-group", "the proxy's `group` whose members sign on as approvers")
	flags.Var((*listFlag)(&p.Viewers.Groups), "sso-viewer-group", "the proxy's `group` whose members sign on as viewers")
}

// read returns nil if no proxy is described.
func (f *signOnFlags) read(agentTokens []string) (_ *console.Proxy, err error) {
	p := f.proxy
	groups := slices.Concat(p.Approvers.Groups, p.Viewers.Groups)
	members := slices.Concat(groups, p.Approvers.Identities, p.Viewers.Identities)
	switch {
	case len(f.from)+len(members) == 0 && f.secretFile+p.IdentityHeader+p.GroupsHeader == "":
		return nil, nil
	case len(f.from) == 0 || f.secretFile == "" || p.IdentityHeader == "":
		return nil, errors.New("single sign-on needs all of --sso-proxy, --sso-secret-file and --sso-header")
	case len(members) == 0 || slices.Contains(members, ""):
		return nil, errors.New("single sign-on needs names, none empty; give --sso-approver, --sso-viewer, --sso-approver-group or --sso-viewer-group")
	case (len(groups) == 0) != (p.GroupsHeader == ""):
		return nil, errors.New("--sso-groups-header goes with --sso-approver-group or --sso-viewer-group; give both or neither")
	case !httpguts.ValidHeaderFieldName(p.IdentityHeader + p.GroupsHeader):
		return nil, errors.New("--sso-header and --sso-groups-header take a header's name, such as X-Forwarded-Email")
	}
	for _, from := range f.from {
		prefix, err := netip.ParsePrefix(from)
		if address, notOne := netip.ParseAddr(from); notOne == nil {
			prefix, err = address.Unmap().Prefix(address.Unmap().BitLen())
		}
		if err != nil {
			return nil, fmt.Errorf("--sso-proxy %q is neither an IP address nor a range such as 10.0.4.0/24", from)
		}
		p.From = append(p.From, prefix)
	}
	if p.Secret, err = endpoint.ReadToken(f.secretFile); err != nil {
		return nil, fmt.Errorf("--sso-secret-file: %w", err)
	} else if slices.Contains(agentTokens, p.Secret) {
		return nil, errors.New("--sso-secret-file holds an agent's token, with which an agent could approve; make another secret")
	}
	return &p, nil
}

// readHubSecret returns "" if no file is given.
func readHubSecret(path string, agentTokens []string) (string, error) {
	if path == "" {
		return "", nil
	}
	secret, err := endpoint.ReadToken(path)
	if err != nil {
		return "", fmt.Errorf("--hub-secret-file: %w", err)
	} else if slices.Contains(agentTokens, secret) {
		return "", errors.New("--hub-secret-file holds an agent's token, with which an agent could approve; make another secret")
	}
	return secret, nil
}

// agentTokens leaves a file that cannot be read to the service, which says so.
func (s servedFiles) agentTokens() []string {
	tokens := []string{s.admission.Token}
	for _, p := range s.policies {
		if p.Access.TokenFile != "" {
			token, _ := endpoint.ReadToken(p.Access.TokenFile)
			tokens = append(tokens, token)
		}
	}
	return tokens
}

// attachConsole leaves d.console nil if there is to be none.
func (d *daemon) attachConsole(cmd *cobra.Command, files servedFiles) (err error) {
	f := d.flags
	address, inherited := f.console.address, d.manager.Listener("console")
	if inherited != nil {
		address = inherited.Addr().String()
	}
	if address == "" {
		if f.console.url != "" || len(f.viewers) > 0 || files.proxy != nil || files.hubSecret != "" {
			return errors.New("--console-url, --viewer-group, --hub-secret-file and the --sso flags need a console; give --console an address")
		}
		return nil
	}
	certificate := d.certificate.Load
	if files.certificate == nil {
		certificate = nil
	}
	if d.console, err = f.console.host(d.config, address, certificate, f.plainHTTP); err != nil {
		return err
	}
	if d.console.viewers, err = endpoint.GroupIDs(f.viewers); err != nil {
		return fmt.Errorf("--viewer-group: %w", err)
	}
	// A proxy or a hub would send its secret to whoever has taken the port.
	d.console.onDemand = inherited == nil && !cmd.Flags().Changed("console") && f.console.url == "" && files.proxy == nil && files.hubSecret == ""
	d.console.listener, d.console.proxy, d.console.hubSecret = inherited, files.proxy, files.hubSecret
	d.console.attach(&d.config, false)
	return nil
}
