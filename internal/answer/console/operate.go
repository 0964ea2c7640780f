package console

import (
	"errors"
	"net/http"

	"sallyport/internal/answer/control"
	"sallyport/internal/answer/liveinput"
)

func operation(do func(run, by string) (control.Status, error)) func(http.ResponseWriter, *request) error {
	return func(w http.ResponseWriter, r *request) error {
		after, err := do(r.PathValue("run"), r.person().String())
		if err != nil {
			return err
		}
		return reply(w, after)
	}
}

// personSession names nobody for a viewer, to whose session a take-over cannot move.
func (r *request) personSession() control.PersonSession {
	if r.session.role != roleApprover {
		return control.PersonSession{}
	}
	return control.PersonSession{Person: r.person(), Session: r.session}
}

// takeOver also moves a person's hold to their new session. Nothing hands back when a session
// ends: the page may be half way through a sign-in.
func (s *Server) takeOver(w http.ResponseWriter, r *request) error {
	after, err := s.registry.TakeOver(r.PathValue("run"), r.personSession())
	if err != nil {
		return err
	}
	return reply(w, after)
}

func (s *Server) handBack(w http.ResponseWriter, r *request) error {
	after, err := s.registry.HandBack(r.PathValue("run"), r.person())
	if err != nil {
		return err
	}
	return reply(w, after)
}

func (s *Server) input(w http.ResponseWriter, r *request) error {
	var body struct {
		Events []liveinput.Input `json:"events"`
	}
	if err := r.decode(&body); err != nil {
		return err
	}
	if err := s.registry.Input(r.Context(), r.PathValue("run"), r.personSession(), body.Events); errors.Is(err, liveinput.ErrBadInput) {
		return badRequest(err.Error(), "Send events as docs/reference/api.md describes.")
	} else if err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}
