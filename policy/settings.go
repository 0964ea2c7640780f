package policy

import (
	"slices"
	"time"
)

// Settings are the sections by which no request is judged. [Extras] reads them.
type Settings struct {
	Limits Limits
	Access Access
	Record Record
	Notify []Webhook
	MCP    MCP
}

// Limits is the limits section, with defaults filled in.
type Limits struct {
	Memory   int64 // bytes
	CPUs     float64
	PIDs     int
	Duration time.Duration
	Actions  int
	Retries  int
	// Set tells which limits the file states itself.
	Set struct{ Memory, CPUs, PIDs, Duration, Actions, Retries bool }
}

// Access is the access section: who may use the policy under `serve`, in place of those whom its flags admit.
type Access struct {
	TokenFile string
	Groups    []string
}

// Record is the record section.
type Record struct {
	Pictures Pictures
}

// Pictures says which pictures are kept for a replay.
type Pictures string

// The values of record.pictures.
const (
	PicturesOfActions Pictures = "actions" // and of commits
	PicturesOfCommits Pictures = "commits"
	NoPictures        Pictures = "none"
)

// Webhook is one entry of the notify section. It has a URL or a URLFile.
type Webhook struct {
	URL, URLFile, SecretFile string
	Slack                    bool
}

// MCP is the mcp section.
type MCP struct {
	// Tools narrows those on offer; nil offers all.
	Tools []string
	// Pictures lets screenshots go to the model, and Flows lets steps be remembered.
	Pictures, Flows bool
	// DailyCap is the number of calls that one token may make in a UTC day.
	DailyCap int
}

// Offers reports whether mcp.tools leaves a tool on offer.
func (m MCP) Offers(tool string) bool { return m.Tools == nil || slices.Contains(m.Tools, tool) }
