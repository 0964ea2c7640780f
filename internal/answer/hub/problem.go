package hub

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	"sallyport/internal/text/plaintext"
)

const (
	maxProblem = 16 << 10 // bytes of a refusal's body
	maxText    = 500      // characters of another process's words

	reasonNoReply = "no_reply"
	reasonSlow    = "slow"
	// ReasonBadHub is a server's refusal of its hub.
	ReasonBadHub = "bad_hub"
)

// Problem is an error of the console's API, or why a server is down.
type Problem struct {
	Status  int    `json:"-"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
	Fix     string `json:"fix"`
}

func (p *Problem) Error() string { return fmt.Sprintf("%s (%s) %s", p.Message, p.Reason, p.Fix) }

var (
	errNoReply = &Problem{http.StatusBadGateway, reasonNoReply, "It does not reply.", "Look at its log and its load."}
	errSlow    = &Problem{http.StatusGatewayTimeout, reasonSlow, "It was too slow, so a list may lack its part.", "Try again, and look at its load."}
	errGarbled = &Problem{http.StatusBadGateway, "not_a_console", "Its reply is not a Sallyport console's.", "Check the scheme and the port, which is that of its --console."}
	errRemoved = &Problem{http.StatusBadGateway, "removed", "Its Service no longer lists it.", "Its records are back when its pod is."}
)

// dialError marks a failure before anything was sent.
type dialError struct{ error }

func problemOf(err error) *Problem {
	if p, ok := errors.AsType[*Problem](err); ok {
		return p
	}
	dial, ok := errors.AsType[dialError](err)
	if !ok {
		return errNoReply
	}
	cause := plaintext.Line(dial.Error(), maxText)
	if _, ok := errors.AsType[*tls.CertificateVerificationError](dial.error); ok {
		return &Problem{http.StatusBadGateway, "bad_certificate", "Its certificate is not trusted: " + cause + ".", "Use a name in its certificate, and give its authority with --ca-file."}
	}
	return &Problem{http.StatusBadGateway, "unreachable", "It cannot be reached: " + cause + ".", "Check that it runs, and the address of its --console."}
}

// refusalIn reads a reply that is not a success.
func refusalIn(response *http.Response) *Problem {
	var p Problem
	if json.NewDecoder(io.LimitReader(response.Body, maxProblem)).Decode(&p) != nil || p.Reason == "" {
		return errGarbled
	}
	return &Problem{response.StatusCode, plaintext.Line(p.Reason, maxText), plaintext.Line(p.Message, maxText), plaintext.Line(p.Fix, maxText)}
}

// State is how one server stands. One that is up has a Problem only if it is slow.
type State struct {
	Name    string   `json:"name"`
	Up      bool     `json:"up"`
	Problem *Problem `json:"problem,omitempty"`
}

func stateOf(name string, p *Problem) State {
	return State{name, p == nil || p.Reason == reasonSlow, p}
}

func (s State) String() string {
	switch {
	case !s.Up:
		return fmt.Sprintf("server %s is down: %v", s.Name, s.Problem)
	case s.Problem != nil:
		return fmt.Sprintf("server %s is slow: %v", s.Name, s.Problem)
	}
	return fmt.Sprintf("server %s is up", s.Name)
}
