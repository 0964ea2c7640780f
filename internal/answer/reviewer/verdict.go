package reviewer

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"

	"sallyport/internal/text/plaintext"
)

const maxNote = 2000 // runes

var errBadOutput = errors.New("its output is not one JSON object with only note (text), decline, endpoint and flag (true or false)")

// Verdict is all that a reviewer can do.
type Verdict struct {
	Note    string
	Flag    bool
	Decline bool
	// Endpoint extends a decline to the rest of the run.
	Endpoint bool

	triedToApprove bool
}

// parse refuses unknown and repeated keys, so that a misspelt objection does not pass as none.
func parse(output []byte) (Verdict, error) {
	if len(bytes.TrimSpace(output)) == 0 {
		return Verdict{}, nil
	}
	var said *struct {
		Note     string `json:"note"`
		Flag     bool   `json:"flag"`
		Decline  bool   `json:"decline"`
		Endpoint bool   `json:"endpoint"`
		Approve  *bool  `json:"approve"`
	}
	if json.Unmarshal(output, &said, json.RejectUnknownMembers(true)) != nil || said == nil {
		return Verdict{}, errBadOutput
	}
	v := Verdict{Note: plaintext.Line(said.Note, maxNote), Flag: said.Flag, Decline: said.Decline, Endpoint: said.Endpoint}
	if said.Approve != nil {
		v.triedToApprove, v.Decline = *said.Approve, v.Decline || !*said.Approve
	}
	return v, nil
}

// Final shows the reviewer a run's report. Nothing is left to decline then, so that flags the run.
// With an error, which says how the reviewer failed, the verdict flags it too. An empty command objects to nothing.
func Final(ctx context.Context, command []string, report any) (Verdict, error) {
	if len(command) == 0 {
		return Verdict{}, nil
	}
	var v Verdict
	done, err := acquireSlot(ctx)
	if err == nil {
		defer done()
		v, err = runReviewer(ctx, command, timeLimit, "report", report)
	}
	if err != nil {
		return Verdict{Flag: true}, fmt.Errorf("commits.reviewer failed on the report: %w", err)
	}
	v.Flag = v.Flag || v.Decline
	return v, nil
}
