package remoterun

import (
	"context"
	"errors"
	"sync"
	"time"

	"sallyport/audit"
	"sallyport/internal/run/agentside"
	"sallyport/internal/service/connect"
	"sallyport/internal/service/pool"
	"sallyport/internal/text/plaintext"
	"sallyport/policy"
)

const (
	maxReported        = 400  // runes of a client's own words
	maxReports         = 1000 // of a client's that are recorded in a run
	maxUnsent          = 1024 // messages that wait for a client
	clockAnswerTimeout = 5 * time.Second
)

// await waits for the run's end, and gives the record's last line.
func (rr *remoteRun) await(service context.Context, unlink func()) audit.Event {
	var (
		exit *connect.Exit
		lost error
	)
	gone := make(chan struct{})
	go func() {
		defer close(gone)
		if exit, lost = rr.listen(); lost != nil {
			rr.link.Close()
			unlink()
		}
	}()
	either, done := context.WithCancel(service)
	defer done()
	go func() {
		<-gone
		done()
	}()
	last := rr.run.Await(either.Done())
	if last.Reason == "" && service.Err() != nil {
		last = pool.Interrupted(audit.Event{})
	}
	rr.run.SayCutShort(last)
	select {
	case <-gone:
	default: // The run does not wait for an agent that it cannot stop itself.
		rr.tell(connect.Down{Stop: true})
		return last
	}
	switch {
	case lost == nil && exit.Error != "":
		return rr.run.LastLine(last, 0, reported(exit.Error))
	case lost == nil:
		return rr.run.LastLine(last, exit.Status, nil)
	case last.Reason == "":
		last.Message = "The link to `run --connect` was lost: " + lost.Error() + "."
	}
	return last
}

func reported(text string) error {
	return errors.New("the client reports: " + plaintext.Line(text, maxReported))
}

// listen returns at the client's last message.
func (rr *remoteRun) listen() (*connect.Exit, error) {
	for reports := 0; ; {
		var m connect.Up
		switch err := rr.link.Receive(&m); {
		case err != nil:
			return nil, err
		case m.Exit != nil && m.Exit.Status >= 0 && m.Exit.Status <= 255:
			return m.Exit, nil
		case m.ClockAnswer != nil:
			if waiting, ok := rr.asked.LoadAndDelete(m.ClockAnswer.Connection); ok {
				waiting.(chan bool) <- m.ClockAnswer.ClockPausable
			}
		case m.Failed == "" && m.Unadmitted == "" && m.Unanswered == "" && m.Unopened == "":
			return nil, errors.New("the client sent a message out of turn")
		case reports < maxReports:
			reports++
			rr.report(m)
		}
	}
}

// report records what went wrong on the agent's side.
func (rr *remoteRun) report(m connect.Up) {
	switch tried, err := policy.ParseEndpoint(m.Unopened); {
	case err == nil:
		rr.run.RecordRefusedTunnel(tried.String(), rr.run.Policy.RefuseEndpoint(tried))
	case rr.isEndpoint(m.Unanswered):
		rr.run.RecordRefusedTunnel(m.Unanswered, policy.Decision{
			Reason: policy.ReasonUpstream, Message: "Nothing answers there, from the agent's machine.", Fix: "Start the server, or correct the address.",
		})
	case m.Failed != "":
		rr.backend.Failed(reported(m.Failed))
	case m.Unadmitted != "":
		rr.backend.Unadmitted(policy.Decision{Reason: policy.ReasonNotAdmitted, Message: reported(m.Unadmitted).Error(), Fix: agentside.AdmissionFix})
	}
}

// tell never waits. A client that is this far behind has missed a hold, so its run ends.
func (rr *remoteRun) tell(m connect.Down) {
	select {
	case rr.unsent <- m:
	default:
		go rr.link.Close()
	}
}

func (rr *remoteRun) sendAll() {
	for {
		select {
		case <-rr.linked.Done():
			return
		case m := <-rr.unsent:
			if m.End != nil {
				rr.link.Finish(m)
				return
			}
			if rr.link.Send(m) != nil {
				return
			}
		}
	}
}

// askClockPausable asks the client at a connection's first commit. A false claim only makes the client itself wait.
func (rr *remoteRun) askClockPausable(connection uint64) func() bool {
	return sync.OnceValue(func() bool {
		if connection == 0 || !rr.run.Policy.Agent.StopClock {
			return false
		}
		answer := make(chan bool, 1)
		rr.asked.Store(connection, answer)
		defer rr.asked.Delete(connection)
		rr.tell(connect.Down{AskClock: connection})
		select {
		case pausable := <-answer:
			return pausable
		case <-rr.run.Context().Done():
		case <-time.After(clockAnswerTimeout):
		}
		return false
	})
}
