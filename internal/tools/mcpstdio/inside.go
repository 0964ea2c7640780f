package mcpstdio

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"slices"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"sallyport/audit"
	"sallyport/cdpgate/cdpclient"
	"sallyport/cdpgate/frame"
	"sallyport/internal/gate/approval"
	"sallyport/internal/run/outer"
	"sallyport/internal/run/probe"
	"sallyport/internal/tools/drive"
	"sallyport/internal/tools/mcp"
	"sallyport/policy"
	"sallyport/policy/policyfile"
)

// ServeInside is Serve for a process of another run's agent: the tools are a client of that run's browser.
// own, which may be nil, can only narrow them.
func ServeInside(ctx context.Context, enclosing *outer.Run, own *policy.MCP, version string, transport sdk.Transport) error {
	address, err := url.Parse(enclosing.CDP)
	if err != nil || address.Scheme != "ws" || !net.ParseIP(address.Hostname()).IsLoopback() {
		return fmt.Errorf("%s is not the address of a run; leave it as `sallyport run` sets it, or unset it", outer.CDPVariable)
	}
	// A bare connection starts no browser, and many sessions never call a tool.
	probe, err := (&net.Dialer{Timeout: probe.StartTimeout}).DialContext(ctx, "tcp", address.Host)
	if err != nil {
		return fmt.Errorf("cannot reach the outer run: %w; start this from a live run and in its network, or from outside any", err)
	}
	_ = probe.Close()
	return serveSession(ctx, transport, mcp.Config{
		Policy: &policy.Policy{Settings: policy.Settings{MCP: narrowed(enclosing.Offer, own)}}, Version: version,
		Start: func(context.Context) (mcp.Run, error) { return &outerRun{address: enclosing.CDP}, nil },
	})
}

// narrowed offers what both offer, but never flows: their store is hidden from the agent.
func narrowed(offer outer.Offer, own *policy.MCP) policy.MCP {
	both := policy.MCP{Tools: offer.Tools, Pictures: offer.Pictures}
	if own == nil {
		return both
	}
	tools := slices.DeleteFunc(policyfile.MCPTools(), func(name string) bool { return !both.Offers(name) || !own.Offers(name) })
	return policy.MCP{Tools: tools, Pictures: both.Pictures && own.Pictures}
}

// outerRun is a run as its agent sees it. CDP carries no list of questions and no findings, and the
// agent may not write in the record, where the gates note what the tools do.
type outerRun struct {
	address string
	driver  *drive.Browser
}

func (*outerRun) Questions() ([]approval.Question, <-chan struct{}) { return nil, nil }

func (*outerRun) Findings(string) []approval.Finding { return nil }

func (*outerRun) Note(audit.Event) error { return nil }

func (o *outerRun) End() {
	if o.driver != nil {
		o.driver.Close()
	}
}

// Browser reports a lost connection once, and then makes another.
func (o *outerRun) Browser(ctx context.Context) (*drive.Browser, error) {
	if o.driver != nil {
		select {
		case <-o.driver.Done():
			o.driver = nil
			return nil, &drive.Refusal{Reason: policy.ReasonUpstream, Message: "The outer run's browser has ended, and its pages and sign-ins are lost. Call browser_open to start another."}
		default:
			return o.driver, nil
		}
	}
	// Not the call's context: a client that retries impatiently would undo each start.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), probe.StartTimeout)
	defer cancel()
	conn, err := cdpclient.Dial(ctx, o.address, frame.MaxMessage)
	if err == nil {
		o.driver, err = drive.Connect(ctx, conn)
	}
	if err != nil {
		return nil, &drive.Refusal{Reason: policy.ReasonUpstream, Message: fmt.Sprintf("The outer run gave no browser (%v), and there is no other. Tell the user to look at that run's messages.", err)}
	}
	return o.driver, nil
}
