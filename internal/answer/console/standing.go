package console

import (
	"net/http"

	"sallyport/internal/answer/control"
)

// standingMark tells a page when to fetch a run's standing answers, which may be too many to send with each change.
type standingMark struct {
	Run      string `json:"run"`
	Revision int    `json:"revision"`
}

func (s *Server) standingMarks(runs []control.Status) []standingMark {
	marks := []standingMark{}
	for _, run := range runs {
		if revision := s.registry.StandingRevision(run.ID); revision > 0 {
			marks = append(marks, standingMark{run.ID, revision})
		}
	}
	return marks
}

func (s *Server) standing(w http.ResponseWriter, r *request) error {
	all, err := s.registry.Standing(r.PathValue("run"))
	if err != nil {
		return err
	}
	return reply(w, all)
}

func (s *Server) takeBack(w http.ResponseWriter, r *request) error {
	if err := s.registry.TakeBack(r.PathValue("run"), r.PathValue("id"), r.person()); err != nil {
		return err
	}
	return s.standing(w, r)
}
