package main

import (
	"strings"

	"github.com/spf13/cobra"

	"sallyport/internal/cli"
)

type command struct{ Name, Summary string }

// commands lists those that do something themselves, and not the groups above them.
func commands() []command {
	root := cli.NewRootCommand()
	var all []command
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		if !cmd.HasAvailableSubCommands() && !cmd.Hidden {
			all = append(all, command{strings.TrimPrefix(cmd.CommandPath(), root.Name()+" "), cmd.Short})
		}
		for _, child := range cmd.Commands() {
			visit(child)
		}
	}
	visit(root)
	return all
}
