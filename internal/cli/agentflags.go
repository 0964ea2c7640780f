package cli

import (
	"github.com/spf13/pflag"

	"sallyport/policy"
)

func addAgentFlags(flags *pflag.FlagSet, o *policy.AgentOverrides) {
	flags.Var((*listFlag)(&o.Hosts), "agent-host", "`host` that the command's own process may reach, unjudged; tcp://HOST:PORT for one without TLS")
	flags.Var((*listFlag)(&o.Ports), "agent-port", "`port` of this machine's loopback that the command may reach")
	flags.StringArrayVar(&o.Read, "agent-read", nil, "`path` of a hidden file, folder or socket that the command may read")
	flags.StringArrayVar(&o.Write, "agent-write", nil, "`path` of a file or folder that the command may write; a missing folder is made")
	flags.StringVar(&o.Network, "agent-network", "", "`open` leaves the command this machine's network, unjudged and unrecorded (default: confined)")
}
