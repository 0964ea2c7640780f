package cli

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"unsafe"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"sallyport/internal/run/supervisor"
	"sallyport/internal/service/connect"
	"sallyport/internal/service/remoterun"
)

var (
	connectOnlyFlags = []string{"token-file", "ca-file", "plain-http"}
	// Any other flag, such as one added later, is refused beside --connect.
	sharedFlags = []string{"connect", "dry-run", "read-only", "expect", "state-dir", "agent-read", "agent-write"}
)

func addConnectFlags(flags *pflag.FlagSet, o *connect.Options) {
	flags.StringVar(&o.URL, "connect", "", "use the browser, policy and record of the service at this `URL`")
	flags.StringVar(&o.TokenFile, "token-file", "", "with --connect, the `file` that holds the service's token")
	flags.StringVar(&o.CAFile, "ca-file", "", "with --connect, the PEM `file` of the authority behind the service's certificate")
	flags.BoolVar(&o.PlainHTTP, "plain-http", false, "with --connect or --console, allow http between machines, over a network that encrypts")
}

// checkConnectFlags refuses each flag that would otherwise be ignored.
func checkConnectFlags(flags *pflag.FlagSet) (err error) {
	connected := flags.Changed("connect")
	flags.Visit(func(flag *pflag.Flag) {
		switch only := slices.Contains(connectOnlyFlags, flag.Name); {
		case flag.Name == "plain-http" && flags.Changed("console"):
		case only && !connected:
			err = fmt.Errorf("--%s has no use without --connect; drop it, or add --connect URL", flag.Name)
		case connected && !only && !slices.Contains(sharedFlags, flag.Name):
			err = fmt.Errorf("--%s cannot go with --connect, where the service has the policy, the console and the metrics; drop it, or set it at the service", flag.Name)
		}
	})
	return err
}

func runConnected(cmd *cobra.Command, f runFlags, command []string) (none supervisor.Outcome, err error) {
	service, err := connect.Locate(f.connect)
	if err != nil {
		return none, err
	}
	blankArgument(f.connect.URL, service)
	for _, entry := range os.Environ() {
		if name, value, _ := strings.Cut(entry, "="); service.Reveals(value) {
			_ = os.Unsetenv(name) // It cannot fail.
		}
	}
	expect, err := loadExpect(f.expectFiles)
	if err != nil {
		return none, err
	}
	config, _, err := supervisorConfig(cmd, "")
	if err != nil {
		return none, err
	}
	config.Expect, config.Inputs = expect, append(f.expectFiles, f.connect.CAFile)
	return remoterun.RunCommand(config, remoterun.Remote{
		Service: service, TokenFile: f.connect.TokenFile, DryRun: f.overrides.DryRun, ReadOnly: f.overrides.ReadOnly,
		Read: f.overrides.Agent.Read, Write: f.overrides.Agent.Write,
	}, command)
}

// blankArgument takes an address with a token out of /proc/PID/cmdline, which anyone may read.
// The strings of os.Args are the very memory that the kernel shows there.
func blankArgument(address string, service *connect.Service) {
	at := slices.IndexFunc(os.Args, func(arg string) bool { return arg == address || arg == "--connect="+address })
	if at < 0 || !service.Reveals(address) {
		return
	}
	arg := os.Args[at]
	copy(unsafe.Slice(unsafe.StringData(arg), len(arg))[len(arg)-len(address):], strings.Repeat("x", len(address))) //nolint:gosec // See above.
}
