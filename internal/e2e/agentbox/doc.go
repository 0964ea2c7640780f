// Package agentbox tests what an agent that `run` started can reach, with the real binary and real clients.
package agentbox
