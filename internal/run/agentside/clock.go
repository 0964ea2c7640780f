package agentside

import (
	"fmt"
	"path/filepath"
)

// openClock returns the variables with which the agent's time stands still while a question is open.
// dir is the run's private folder.
func (a *Side) openClock(dir string) ([]string, error) {
	if !a.Section.StopClock {
		return nil, nil
	}
	env, err := a.Clock.Open(filepath.Join(dir, "clock"), filepath.Join(a.StateDir, "preload"))
	if err != nil {
		return nil, fmt.Errorf("%w; choose another --state-dir, or set agent.stop_clock to false", err)
	}
	return env, nil
}
