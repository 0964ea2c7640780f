package eval

import (
	"context"

	"sallyport/cdpgate"
	"sallyport/cdpgate/frame"
	"sallyport/internal/box/tunnel"
	"sallyport/internal/run/agentside"
	"sallyport/internal/run/shim"
	"sallyport/internal/service/endpoint"
	"sallyport/policy"
)

// watchedBackend is the agentside.RunBackend of a try, which sees each of the agent's commands and tunnels.
type watchedBackend struct {
	agentside.RunBackend
	try    *Try
	policy *policy.Policy
}

func (w watchedBackend) Open(ctx context.Context, args, env []string, folder shim.Folder) (*agentside.Browser, error) {
	b, err := w.RunBackend.Open(ctx, args, env, folder)
	if err == nil {
		b.Source = watchedSource{b.Source, w.try}
	}
	return b, err
}

func (w watchedBackend) OnDemand() (endpoint.Source, string) {
	source, id := w.RunBackend.OnDemand()
	return watchedSource{source, w.try}, id
}

func (w watchedBackend) Tunnels() tunnel.Config {
	return w.try.GuardTunnels(w.RunBackend.Tunnels(), w.policy)
}

type watchedSource struct {
	endpoint.Source
	try *Try
}

func (s watchedSource) Join(ctx context.Context, id string) (endpoint.Browser, func(), error) {
	b, leave, err := s.Source.Join(ctx, id)
	if err != nil {
		return nil, nil, err
	}
	return watchedBrowser{b, s.try}, leave, nil
}

type watchedBrowser struct {
	endpoint.Browser
	try *Try
}

func (b watchedBrowser) Serve(ctx context.Context, conn frame.Conn, who cdpgate.Client) error {
	return b.Browser.Serve(ctx, b.try.Tap(conn), who)
}
