// Package supervisor is the life of one run: it wires the gates, the arbiter and the record together,
// and starts and stops them in order.
package supervisor

import (
	"context"
	"fmt"
	"io"

	"sallyport/internal/answer/control"
	"sallyport/internal/answer/reviewer"
	"sallyport/internal/answer/webhook"
	"sallyport/internal/guard/placeholders"
	"sallyport/internal/record/report"
	"sallyport/internal/run/chromium"
	"sallyport/internal/run/notice"
	"sallyport/internal/run/probe"
	"sallyport/internal/run/terminal"
	"sallyport/internal/service/metrics"
	"sallyport/policy"
	"sallyport/proxy"
)

const maxReported = 400 // runes of another process's words that are shown

// Config is what all runs of one process share.
type Config struct {
	StateDir string
	Metrics  *metrics.Registry
	Stderr   io.Writer
	Expect   []report.Expectation // checked at each run's end
	Inputs   []string             // the policy and --expect files, which the agent may not change
	// Approvers are the ids of the groups that may answer and operate, besides our own user and root.
	Approvers []string
	// AuditStream, if set, is given each line of each record. It must not wait.
	AuditStream func(run string, line []byte)
	// OnControl, if set, is called once the control socket is open, and its stop before that closes.
	OnControl func(*control.Server) (stop func(), err error)
	// ConsoleURL, if set, gives the console's address for links, or "".
	ConsoleURL func() string

	// Starter is set where an MCP client is kept from answering.
	Starter *control.Starter
	// Control is set by StartShared.
	Control *control.Server

	terminal *terminal.Terminal // set where `run` has a controlling terminal, at which questions are then asked
}

// Setup is a policy that this version can enforce on this machine.
type Setup struct {
	Config
	Policy         *policy.Policy
	Counters       *metrics.Counters
	Notices        *notice.Printer
	Binary         chromium.Binary
	BrowserVersion string // as the browser prints it

	credentials  []placeholders.Credential
	webhooks     []*webhook.Target
	certificates map[string]string // stand-ins, by file

	Warm WarmSource // nil if no browser is started ahead

	// EditNetwork, if set, changes the network gate of each run before it starts.
	EditNetwork func(*proxy.Config)
	// OwnRetries keeps a run's retries out of the state folder's count for the hour.
	OwnRetries bool
}

// Prepare checks that p can be enforced here, and loads what its runs need.
func Prepare(ctx context.Context, c Config, p *policy.Policy) (*Setup, error) {
	return prepareWith(ctx, c, p, func(s *Setup) error { return probe.Box(ctx, s.Binary) })
}

// prepareWith lets tryBox show that a box can be made, while the browser states its version.
func prepareWith(ctx context.Context, c Config, p *policy.Policy, tryBox func(*Setup) error) (*Setup, error) {
	notices := notice.New(c.Stderr)
	if err := checkLimits(p, notices); err != nil {
		return nil, err
	}
	if err := checkOrigins(p); err != nil {
		return nil, err
	}
	if err := reviewer.Check(p.Commits.Reviewer); err != nil {
		return nil, err
	}
	credentials, err := loadCredentials(c.StateDir, p)
	if err != nil {
		return nil, err
	}
	webhooks, err := webhook.Load(p)
	if err != nil {
		return nil, err
	}
	chosen, err := chromium.Choose(p.Browser.Path, c.StateDir)
	if err != nil {
		return nil, err
	}
	s := &Setup{Config: c, Policy: p, Notices: notices, Binary: chosen.Binary, credentials: credentials, webhooks: webhooks}
	if s.certificates, err = s.certificateStandIns(); err != nil {
		return nil, err
	}
	boxed := make(chan error)
	go func() { boxed <- tryBox(s) }()
	version, err := s.Binary.RememberedVersion(ctx, c.StateDir)
	noBox := <-boxed
	if err != nil {
		return nil, fmt.Errorf("%w; check that it is a Chromium, or set browser.path", err)
	}
	if noBox != nil {
		return nil, noBox
	}
	s.BrowserVersion, s.Counters = version, c.Metrics.Policy(p.Name)
	for _, warning := range p.Warnings {
		s.Notices.Say("%s", warning)
	}
	return s, nil
}
