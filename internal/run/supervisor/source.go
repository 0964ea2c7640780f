package supervisor

import (
	"context"
	"sync"

	"sallyport/cdpgate/browserinfo"
	"sallyport/internal/service/endpoint"
)

// oneBrowser is an endpoint.Source with a single address.
type oneBrowser struct {
	id  string
	get func(context.Context) (*Instance, error)
}

func (s *oneBrowser) Offer(ctx context.Context) (browserinfo.Version, string, error) {
	b, err := s.get(ctx)
	if err != nil {
		return browserinfo.Version{}, "", err
	}
	return b.Version(), s.id, nil
}

func (s *oneBrowser) Targets(ctx context.Context) ([]browserinfo.Target, error) {
	b, err := s.get(ctx)
	if err != nil {
		return nil, err
	}
	return b.Targets(ctx)
}

func (s *oneBrowser) Join(ctx context.Context, id string) (endpoint.Browser, func(), error) {
	if id != "" && id != s.id {
		return nil, nil, endpoint.ErrUnknown
	}
	b, err := s.get(ctx)
	if err != nil {
		return nil, nil, err
	}
	return b, func() {}, nil
}

// onDemand starts a browser at first use, and another if a client has closed that one.
func (r *Run) onDemand(failed func(error)) *oneBrowser {
	var (
		mu      sync.Mutex
		current *Instance
	)
	return &oneBrowser{id: endpoint.NewID(), get: func(context.Context) (*Instance, error) {
		mu.Lock()
		defer mu.Unlock()
		if current != nil {
			select {
			case <-current.Done():
			default:
				return current, nil
			}
		}
		// Not the request's context: a client that polls impatiently would undo each start.
		b, err := r.StartBrowser(r.ctx)
		if err != nil {
			if r.ctx.Err() == nil {
				failed(err)
			}
			return nil, err
		}
		current = b
		go func() {
			if <-b.ended; b.err != nil {
				failed(b.err)
			}
		}()
		return b, nil
	}}
}
