package supervisor

import (
	"fmt"
	"path/filepath"
)

// openClock returns the variables with which the agent's time stands still while a question is open.
// dir is the run's private folder.
func (r *run) openClock(dir string) ([]string, error) {
	if !r.policy.Agent.StopClock {
		return nil, nil
	}
	env, err := r.clock.Open(filepath.Join(dir, "clock"), filepath.Join(r.StateDir, "preload"))
	if err != nil {
		return nil, fmt.Errorf("%w; choose another --state-dir, or set agent.stop_clock to false", err)
	}
	return env, nil
}
