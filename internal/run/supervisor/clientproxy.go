package supervisor

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"sallyport/internal/box/tunnel"
	"sallyport/internal/run/shim"
	"sallyport/policy"
)

// noProxy are values of --proxy-server that name none. The last is Playwright's word for "each context names its own".
var noProxy = []string{"", "direct://", "http://per-context"}

// tunnelProxy is the address in the agent's proxy variables.
func (s *Setup) tunnelProxy() string {
	return tunnel.NewLayout(nil, s.Policy.Origins(), s.Policy.Agent.Endpoints).Proxy()
}

// checkProxyFlags refuses a launch whose traffic would not take the proxy that it asks for.
// It returns the command line without the flags that are thereby met.
func (l *launcher) checkProxyFlags(args []string) ([]string, error) {
	for _, name := range []string{"proxy-pac-url", "proxy-auto-detect"} {
		if _, found := shim.Flag(args, name); found {
			return nil, l.refuse(policy.Decision{
				Reason:  policy.ReasonProxy,
				Message: "The client asked for --" + name + ", but the network gate runs no script that picks a proxy.",
				Fix:     "Remove the option from the agent, and name the proxy in the policy's upstream.proxy.",
			})
		}
	}
	asked, _ := shim.Flag(args, "proxy-server")
	if slices.Contains(noProxy, asked) {
		return args, nil
	}
	d := l.run.Policy.JudgeProxy(asked, l.run.tunnelProxy())
	if d.Verdict != policy.Allow {
		return nil, l.refuse(d)
	}
	met := []string{"proxy-server"}
	if d.Message != "" {
		l.sayOnce("%s", d.Message)
		met = append(met, "host-resolver-rules") // Playwright adds them to a SOCKS proxy.
	}
	if strings.TrimSuffix(asked, "/") == l.run.tunnelProxy() {
		met = append(met, "proxy-bypass-list") // from our no_proxy
		if l.run.Policy.Upstream.Proxy == nil && cmp.Or(os.Getenv("HTTPS_PROXY"), os.Getenv("https_proxy")) != "" {
			l.sayOnce("the browser does not use your HTTPS_PROXY; to send its traffic there, put that address in the policy's upstream.proxy")
		}
	}
	return slices.DeleteFunc(slices.Clone(args), func(arg string) bool {
		name, _, _ := strings.Cut(arg, "=")
		return slices.Contains(met, strings.TrimLeft(name, "-"))
	}), nil
}
