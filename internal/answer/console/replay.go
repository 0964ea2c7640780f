package console

import (
	"cmp"
	"errors"
	"mime"
	"net/http"
	"strconv"

	"sallyport/internal/record/replay"
)

// maxReaders is how many records are read at once. Other requests wait their turn.
const maxReaders = 4

var errAltered = &refusal{
	http.StatusConflict, "picture_altered", "This picture was altered: it is not the one that the record names.",
	"Keep a copy of the state folder, and run `sallyport audit verify`.",
}

func (s *Server) inTurn(r *request, read func() error) error {
	select {
	case s.reading <- struct{}{}:
		defer func() { <-s.reading }()
		return read()
	case <-r.Context().Done():
		return errNoSession
	}
}

func (s *Server) timeline(w http.ResponseWriter, r *request) error {
	after, err := strconv.ParseUint(cmp.Or(r.URL.Query().Get("after"), "0"), 10, 64)
	if err != nil {
		return badRequest("The value of after is not a line's number.", "Give the last_seq of an earlier reply.")
	}
	var timeline replay.Timeline
	if err := s.inTurn(r, func() (err error) {
		timeline, err = replay.Read(s.state, r.PathValue("run"), after)
		return err
	}); err != nil {
		return err
	}
	return reply(w, timeline)
}

func (s *Server) runPicture(w http.ResponseWriter, r *request) error {
	var data []byte
	if err := s.inTurn(r, func() (err error) {
		data, _, err = replay.Picture(s.state, r.PathValue("run"), r.PathValue("name"))
		return err
	}); errors.Is(err, replay.ErrAltered) {
		return errAltered
	} else if err != nil {
		return err
	}
	return sendPicture(w, data)
}

func (s *Server) report(w http.ResponseWriter, r *request) error {
	release, err := s.streams.take(r.session.grant)
	if err != nil {
		return err
	}
	defer release()
	file := &attachment{w: w, name: "sallyport-" + r.PathValue("run") + ".html"}
	if err = replay.HTML(file, s.state, r.PathValue("run")); err != nil && file.begun {
		panic(http.ErrAbortHandler) // Half a report must not pass for a whole one.
	}
	return err
}

// attachment sets its headers with the first byte, so that an error before that is an ordinary reply.
type attachment struct {
	w     http.ResponseWriter
	name  string
	begun bool
}

func (a *attachment) Write(p []byte) (int, error) {
	if !a.begun {
		a.begun = true
		a.w.Header().Set("Content-Type", "text/html; charset=utf-8")
		a.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": a.name}))
		a.w.Header().Add("Content-Security-Policy", "sandbox")
	}
	return timed{a.w}.Write(p)
}
