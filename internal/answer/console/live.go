package console

import (
	"context"
	"net/http"

	"sallyport/internal/answer/control"
)

func (s *Server) live(w http.ResponseWriter, r *request) error {
	run, live := s.liveRun(r.PathValue("run"))
	if !live {
		return control.ErrNoRun
	}
	return s.stream(w, r, func(ctx context.Context, offer func(any)) {
		_ = s.registry.Watch(ctx, run.ID, r.personSession(), func(v control.View) { offer(v) }) // The stream's end says it.
	})
}
