package supervisor

import (
	"context"

	"sallyport/cdpgate"
	"sallyport/cdpgate/frame"
	"sallyport/internal/box/shim"
	"sallyport/internal/box/tunnel"
	"sallyport/internal/service/endpoint"
	"sallyport/internal/tools/eval"
)

// watchedHouse is the gatehouse of a try, which sees each of the agent's commands and tunnels.
type watchedHouse struct{ *launcher }

func (h watchedHouse) open(ctx context.Context, args, env []string, folder shim.Folder) (*opened, error) {
	b, err := h.launcher.open(ctx, args, env, folder)
	if err == nil {
		b.source = watchedSource{b.source, h.run.trial}
	}
	return b, err
}

func (h watchedHouse) standby() (endpoint.Source, string) {
	source, id := h.launcher.standby()
	return watchedSource{source, h.run.trial}, id
}

func (h watchedHouse) tunnels() tunnel.Config {
	return h.run.trial.GuardTunnels(h.launcher.tunnels(), h.run.Policy)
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
