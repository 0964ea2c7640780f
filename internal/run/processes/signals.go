// Package processes passes our signals to the agent, stops it in good order, and finds its descendants.
package processes

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"sallyport/internal/box/agent"
	"sallyport/internal/box/linux"
)

const (
	watcherName = "signal-watcher"
	// watcherWait is how far apart our copy of a signal and the watcher's may arrive.
	watcherWait = 250 * time.Millisecond
)

// Passed lists the signals that are passed on.
func Passed() []os.Signal {
	return []os.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2}
}

// Init never returns in the process that StartWatcher starts. Elsewhere it does nothing.
func Init() {
	if len(os.Args) == 1 && os.Args[0] == watcherName {
		watcher()
		os.Exit(0)
	}
}

// Signals passes our signals to the agent exactly once.
//
// The agent shares our process group, so that pipelines and job control work. A signal
// to the group, as from Ctrl+C, has then reached it already, while one to us alone has
// not, and Go cannot ask which it was. A watcher process in the group tells them apart.
// An agent with its own terminal has its own group, to which we pass what reached ours.
type Signals struct {
	received     chan os.Signal
	groupSignals chan os.Signal
	watcher      *exec.Cmd
	reports      io.Reader
	toWatcher    io.Writer
}

// CatchSignals is StartWatcher and Catch in one.
func CatchSignals() (*Signals, error) {
	s, err := StartWatcher()
	if err != nil {
		return nil, err
	}
	if err := s.Catch(); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// StartWatcher does not wait for the watcher, and catches nothing until Catch.
func StartWatcher() (*Signals, error) {
	s := &Signals{
		received: make(chan os.Signal, 16), groupSignals: make(chan os.Signal, 16),
		watcher: linux.Helper(nil, watcherName),
	}
	reports, err := s.watcher.StdoutPipe()
	if err == nil {
		s.toWatcher, err = s.watcher.StdinPipe() // It lives until this closes.
	}
	if err == nil {
		err = s.watcher.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot start the signal watcher: %w", err)
	}
	s.reports = reports
	return s, nil
}

// Catch starts catching. What arrives before PassTo is kept for the agent.
func (s *Signals) Catch() error {
	report := make([]byte, 1)
	if _, err := io.ReadFull(s.reports, report); err != nil {
		return fmt.Errorf("the signal watcher did not start: %w", err)
	}
	catch(s.received)
	go func() {
		for {
			if _, err := io.ReadFull(s.reports, report); err != nil {
				return
			}
			select {
			case s.groupSignals <- syscall.Signal(report[0]):
			default:
			}
		}
	}()
	return nil
}

// PassTo passes signals on until p has exited. toGroup gets those that reached our whole process group.
func (s *Signals) PassTo(p *agent.Process, toGroup func(syscall.Signal)) {
	s.tellWatcher(p)
	// These came before the agent could have had its own copy.
	for len(s.groupSignals) > 0 {
		<-s.groupSignals
	}
	seen := map[os.Signal]time.Time{}
	for {
		select {
		case <-p.Done():
			return
		case sig := <-s.groupSignals:
			seen[sig] = time.Now()
		case sig := <-s.received:
			if s.reachedGroup(sig, seen) {
				toGroup(sig.(syscall.Signal))
			} else {
				p.Signal(sig)
			}
		}
	}
}

func (s *Signals) reachedGroup(sig os.Signal, seen map[os.Signal]time.Time) bool {
	since, deadline := time.Now().Add(-watcherWait), time.After(watcherWait)
	for seen[sig].Before(since) {
		select {
		case groupSignals := <-s.groupSignals:
			seen[groupSignals] = time.Now()
		case <-deadline:
			return false
		}
	}
	return true
}

// Close ends the watcher. Signals stay caught, so that none cuts the clean-up short.
func (s *Signals) Close() {
	_ = s.watcher.Process.Kill()
	_ = s.watcher.Wait()
}

// catch leaves alone what our caller ignored, as nohup does: the agent inherits that.
func catch(c chan os.Signal) {
	for _, sig := range Passed() {
		if !signal.Ignored(sig) {
			signal.Notify(c, sig)
		}
	}
}

// watcher writes a zero when it is ready, then the number of each signal.
func watcher() {
	received := make(chan os.Signal, 16)
	catch(received)
	signal.Ignore(syscall.SIGTSTP) // The agent may ignore it too, and run on.
	signal.Ignore(syscall.SIGPIPE) // It has work left when its reader has died.
	go func() {
		for number := byte(0); ; number = byte((<-received).(syscall.Signal)) {
			_, _ = os.Stdout.Write([]byte{number})
		}
	}()
	killOrphans(os.Stdin)
}
