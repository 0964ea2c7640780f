package console

import (
	"context"
	"net/http"

	"sallyport/internal/control"
	"sallyport/internal/scene"
)

func (s *Server) live(w http.ResponseWriter, r *request) error {
	run, live := s.liveRun(r.PathValue("run"))
	if !live {
		return control.ErrNoRun
	}
	return s.stream(w, r, func(ctx context.Context, offer func(any)) {
		_ = s.registry.Watch(ctx, run.ID, func(f scene.Frame) { offer(f) }) // The stream's end says it.
	})
}
