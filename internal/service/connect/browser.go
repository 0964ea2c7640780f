package connect

import (
	"context"
	"errors"
	"net/url"
	"strconv"

	"github.com/coder/websocket"

	"sallyport/cdpgate"
	"sallyport/cdpgate/browserinfo"
	"sallyport/cdpgate/frame"
	"sallyport/internal/service/endpoint"
)

// Browser is an endpoint.Source whose browser is at the service.
type Browser struct {
	ID  string
	run *Run
}

// OnDemand returns the browser that the service starts at first use.
func (r *Run) OnDemand() Browser { return Browser{ID: r.Browser, run: r} }

// Launch starts a browser, which lives until ctx ends. wait returns when it is gone, with why it failed.
func (r *Run) Launch(ctx context.Context, args, env []string) (b Browser, wait func() error, err error) {
	ctx, cancel := r.within(ctx)
	conn, err := r.service.dial(ctx, r.Key, RouteLaunch, nil)
	if err != nil {
		cancel()
		return b, nil, err
	}
	link := NewLink(conn)
	release := context.AfterFunc(r.ctx, link.Close)
	next := func() (id string, err error) {
		var m Launched
		if err = link.Receive(&m); err == nil && m.Error != "" {
			err = errors.New(r.service.quote(m.Error))
		}
		if err != nil || m.Browser == "" {
			link.Close()
			release()
			cancel()
		}
		return m.Browser, err
	}
	if err := link.Send(Launch{Args: args, Env: env}); err != nil {
		link.Close() // next then cleans up.
	}
	context.AfterFunc(ctx, func() { _ = link.Send(Launch{}) })
	id, err := next()
	if err == nil && id == "" {
		err = errors.New("the browser ended as it started")
	}
	return Browser{ID: id, run: r}, func() error {
		_, err := next()
		if errors.Is(err, errClosed) || errors.Is(err, errSilent) {
			return errors.New("the service has gone, and the browser with it")
		}
		return err
	}, err
}

// Offer implements endpoint.Source.
func (b Browser) Offer(ctx context.Context) (version browserinfo.Version, id string, err error) {
	err = b.run.get(ctx, RouteVersion, url.Values{"browser": {b.ID}}, &version)
	return version, b.ID, err
}

// Targets implements endpoint.Source.
func (b Browser) Targets(ctx context.Context) (targets []browserinfo.Target, err error) {
	err = b.run.get(ctx, RouteTargets, url.Values{"browser": {b.ID}}, &targets)
	return targets, err
}

// Join implements endpoint.Source.
func (b Browser) Join(ctx context.Context, id string) (endpoint.Browser, func(), error) {
	if id != "" && id != b.ID {
		return nil, nil, endpoint.ErrUnknown
	}
	_, _, err := b.Offer(ctx) // A browser that cannot start is told of before the upgrade.
	return b, func() {}, err
}

// Serve relays between a client and the service's gate until either goes, and closes local.
func (b Browser) Serve(ctx context.Context, local frame.Conn, c cdpgate.Client) error {
	ctx, cancel := b.run.within(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = local.Close() })
	number := b.run.connections.Add(1)
	b.run.clockPausable.Store(number, c.ClockPausable)
	defer b.run.clockPausable.Delete(number)
	remote, err := b.run.service.dial(ctx, b.run.Key, RouteCDP,
		url.Values{"browser": {b.ID}, "target": {c.TargetID}, "connection": {strconv.FormatUint(number, 10)}})
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = remote.CloseNow() })
	remote.SetReadLimit(frame.MaxMessage)
	go func() {
		for {
			message, err := local.Read()
			if err != nil {
				cancel()
				return
			}
			b.run.namedPaths.notice(message, c.LocalFiles)
			if remote.Write(context.Background(), websocket.MessageText, message) != nil {
				return // The service's last replies may still be on their way.
			}
		}
	}()
	for {
		_, message, err := remote.Read(context.Background())
		if err == nil {
			err = local.Write(message)
		}
		if err != nil {
			return err
		}
	}
}
