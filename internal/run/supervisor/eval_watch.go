package supervisor

import (
	"context"

	"sallyport/cdpgate"
	"sallyport/cdpgate/frame"
	"sallyport/internal/box/shim"
	"sallyport/internal/box/tunnel"
	"sallyport/internal/run/agentside"
	"sallyport/internal/service/endpoint"
	"sallyport/internal/tools/eval"
)

// watchedBackend is the agentside.RunBackend of a try, which sees each of the agent's commands and tunnels.
type watchedBackend struct{ *launcher }

func (h watchedBackend) Open(ctx context.Context, args, env []string, folder shim.Folder) (*agentside.Browser, error) {
	b, err := h.launcher.Open(ctx, args, env, folder)
	if err == nil {
		b.Source = watchedSource{b.Source, h.run.trial}
	}
	return b, err
}

func (h watchedBackend) OnDemand() (endpoint.Source, string) {
	source, id := h.launcher.OnDemand()
	return watchedSource{source, h.run.trial}, id
}

func (h watchedBackend) Tunnels() tunnel.Config {
	return h.run.trial.GuardTunnels(h.launcher.Tunnels(), h.run.Policy)
}

type watchedSource struct {
	endpoint.Source
	try *eval.Try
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
	try *eval.Try
}

func (b watchedBrowser) Serve(ctx context.Context, conn frame.Conn, who cdpgate.Client) error {
	return b.Browser.Serve(ctx, b.try.Tap(conn), who)
}
