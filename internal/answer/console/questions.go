package console

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"unicode/utf8"

	"sallyport/internal/answer/control"
	"sallyport/internal/gate/approval"
	"sallyport/internal/record/replay"
)

const maxNote = 2000 // characters

// card is a question as one person sees it.
type card struct {
	approval.Question
	Policy     string `json:"policy"`
	Caller     string `json:"started_by"`
	HasPicture bool   `json:"has_picture"`
	Barred     string `json:"barred"` // why this person may not approve
}

// cards leaves out a question whose run is not among runs: a later change brings it.
func (s *Server) cards(runs []control.Status, reader grant) []card {
	cards := []card{}
	for _, q := range s.registry.Questions() {
		at := slices.IndexFunc(runs, func(run control.Status) bool { return run.ID == q.Run })
		if at < 0 {
			continue
		}
		c := card{Question: q, Policy: runs[at].Policy, Caller: runs[at].Caller, HasPicture: q.Picture != ""}
		if c.Picture = ""; c.Fields == nil {
			c.Fields = []approval.Field{}
		}
		if reader.role != roleApprover {
			c.Barred = errViewer.Error()
		} else if err := s.registry.Barred(q.Run, reader.person); err != nil {
			c.Barred = refusalOf(err).Error()
		}
		cards = append(cards, c)
	}
	slices.SortStableFunc(cards, func(x, y card) int { return approval.Order(x.Question, y.Question) })
	return cards
}

func (s *Server) questions(w http.ResponseWriter, r *request) error {
	runs, _ := s.registry.List()
	return reply(w, s.cards(runs, r.session.grant))
}

func (s *Server) questionPicture(w http.ResponseWriter, r *request) error {
	png, err := s.registry.Picture(r.PathValue("id"))
	if errors.Is(err, approval.ErrNoQuestion) {
		return err
	} else if err != nil {
		return errNoPicture
	}
	return sendPicture(w, png)
}

// ending is read from the record, which outlasts the run.
func (s *Server) ending(w http.ResponseWriter, r *request) error {
	run, known := s.registry.RunOf(r.PathValue("id"))
	if named := r.PathValue("run"); named != "" {
		run = named
	} else if !known {
		return replay.ErrNoQuestion
	}
	var ending replay.Ending
	if err := s.inTurn(r, func() (err error) {
		ending, err = replay.ReadEnding(s.state, run, r.PathValue("id"))
		return err
	}); err != nil {
		return err
	}
	return reply(w, ending)
}

func (s *Server) answer(w http.ResponseWriter, r *request) error {
	var body struct {
		Approve  *bool  `json:"approve"`
		Version  string `json:"version"`
		Note     string `json:"note"`
		Endpoint bool   `json:"endpoint"`
	}
	switch err := r.decode(&body); {
	case err != nil:
		return err
	case body.Approve == nil:
		return badRequest("The answer neither approves nor declines.", "Set approve to true or false.")
	case body.Version == "":
		return badRequest("The answer names no version.", "Send the version of the question that you read.")
	case utf8.RuneCountInString(body.Note) > maxNote:
		return badRequest(fmt.Sprintf("The note is longer than %d characters.", maxNote), "Shorten it and answer again.")
	}
	answer := approval.Answer{Approve: *body.Approve, Version: body.Version, Note: body.Note, Endpoint: body.Endpoint}
	receipt, err := s.registry.AnswerAs(r.Context(), r.PathValue("id"), answer, r.person())
	if err != nil {
		return err
	}
	return reply(w, receipt)
}
