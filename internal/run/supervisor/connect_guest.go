package supervisor

import (
	"context"
	"crypto/sha256"
	"errors"
	"sync"
	"time"

	"sallyport/audit"
	"sallyport/internal/run/agentside"
	"sallyport/internal/service/connect"
	"sallyport/internal/service/endpoint"
	"sallyport/internal/text/plaintext"
	"sallyport/policy"
)

const (
	maxReported     = 400  // runes of a client's own words
	maxReports      = 1000 // of a client's that are recorded in a run
	maxUnsent       = 1024 // messages that wait for a client
	patienceTimeout = 5 * time.Second
)

// guest is a run whose agent is at a `run --connect`. Nothing that the client says can widen what the run may do.
type guest struct {
	*launcher
	front  *endpoint.Endpoint // admitted the run, and admits its further connections whatever a reload changes
	link   *connect.Link
	linked context.Context // ends when the link does
	unsent chan connect.Down
	files  *connect.Courier

	sources sync.Map // a browser's ID gives its endpoint.Source
	asked   sync.Map // a connection's number gives the chan bool that awaits its patience

	requests chan struct{} // one for each that is open
}

func digest(key string) [sha256.Size]byte { return sha256.Sum256([]byte(key)) }

// attend waits for the run's end, and gives the record's last line.
func (g *guest) attend(service context.Context, unlink func()) audit.Event {
	var (
		exit *connect.Exit
		lost error
	)
	gone := make(chan struct{})
	go func() {
		defer close(gone)
		if exit, lost = g.listen(); lost != nil {
			g.link.Close()
			unlink()
		}
	}()
	either, done := context.WithCancel(service)
	defer done()
	go func() {
		<-gone
		done()
	}()
	last := g.run.Await(either.Done())
	if last.Reason == "" && service.Err() != nil {
		last = audit.Event{Reason: string(policy.ReasonDraining), Message: "The service stopped before the run had ended."}
	}
	g.run.SayCutShort(last)
	select {
	case <-gone:
	default: // The run does not wait for an agent that it cannot stop itself.
		g.tell(connect.Down{Stop: true})
		return last
	}
	switch {
	case lost == nil && exit.Error != "":
		return g.run.LastLine(last, 0, reported(exit.Error))
	case lost == nil:
		return g.run.LastLine(last, exit.Status, nil)
	case last.Reason == "":
		last.Message = "The link to `run --connect` was lost: " + lost.Error() + "."
	}
	return last
}

func reported(text string) error {
	return errors.New("the client reports: " + plaintext.Line(text, maxReported))
}

// listen returns at the client's last message.
func (g *guest) listen() (*connect.Exit, error) {
	for reports := 0; ; {
		var m connect.Up
		switch err := g.link.Receive(&m); {
		case err != nil:
			return nil, err
		case m.Exit != nil && m.Exit.Status >= 0 && m.Exit.Status <= 255:
			return m.Exit, nil
		case m.Patience != nil:
			if waiting, ok := g.asked.LoadAndDelete(m.Patience.Connection); ok {
				waiting.(chan bool) <- m.Patience.ClockPausable
			}
		case m.Failed == "" && m.Unadmitted == "" && m.Unanswered == "" && m.Unopened == "":
			return nil, errors.New("the client sent a message out of turn")
		case reports < maxReports:
			reports++
			g.report(m)
		}
	}
}

// report records what went wrong on the agent's side.
func (g *guest) report(m connect.Up) {
	switch tried, err := policy.ParseEndpoint(m.Unopened); {
	case err == nil:
		g.run.tunnelRefused(tried.String(), g.run.Policy.RefuseEndpoint(tried))
	case g.isEndpoint(m.Unanswered):
		g.run.tunnelRefused(m.Unanswered, policy.Decision{
			Reason: policy.ReasonUpstream, Message: "Nothing answers there, from the agent's machine.", Fix: "Start the server, or correct the address.",
		})
	case m.Failed != "":
		g.Failed(reported(m.Failed))
	case m.Unadmitted != "":
		g.Unadmitted(policy.Decision{Reason: policy.ReasonNotAdmitted, Message: reported(m.Unadmitted).Error(), Fix: agentside.AdmissionFix})
	}
}

// tell never waits. A client that is this far behind has missed a hold, so its run ends.
func (g *guest) tell(m connect.Down) {
	select {
	case g.unsent <- m:
	default:
		go g.link.Close()
	}
}

func (g *guest) speak() {
	for {
		select {
		case <-g.linked.Done():
			return
		case m := <-g.unsent:
			if m.End != nil {
				g.link.Finish(m)
				return
			}
			if g.link.Send(m) != nil {
				return
			}
		}
	}
}

// patience asks the client at a connection's first commit. A false claim only makes the client itself wait.
func (g *guest) patience(connection uint64) func() bool {
	return sync.OnceValue(func() bool {
		if connection == 0 || !g.run.Policy.Agent.StopClock {
			return false
		}
		answer := make(chan bool, 1)
		g.asked.Store(connection, answer)
		defer g.asked.Delete(connection)
		g.tell(connect.Down{AskPatience: connection})
		select {
		case patient := <-answer:
			return patient
		case <-g.run.ctx.Done():
		case <-time.After(patienceTimeout):
		}
		return false
	})
}
