package supervisor

import (
	"sallyport/internal/answer/control"
	"sallyport/internal/run/terminal"
)

// StartShared starts what all runs of a process share: the control socket, and the release of idle memory.
func (c *Config) StartShared() (stop func(), err error) {
	closeControl, err := c.openControl()
	if err != nil {
		return nil, err
	}
	stopReleasing := keepMemoryLow()
	return func() {
		stopReleasing()
		closeControl()
	}, nil
}

// StartShared checks the origins again, since the console may open with the control socket.
func (s *Setup) StartShared() (stop func(), err error) {
	if stop, err = s.Config.StartShared(); err != nil {
		return nil, err
	}
	if err := checkOrigins(s.Policy); err != nil {
		stop()
		return nil, err
	}
	return stop, nil
}

// openControl makes the process's runs reachable by the operator's commands.
func (c *Config) openControl() (stop func(), err error) {
	if c.Control, err = control.Listen(c.StateDir, c.Starter, c.Approvers...); err != nil {
		return nil, err
	}
	if c.OnControl == nil {
		return c.Control.Close, nil
	}
	stopUser, err := c.OnControl(c.Control)
	if err != nil {
		c.Control.Close()
		return nil, err
	}
	return func() {
		stopUser()
		c.Control.Close()
	}, nil
}

// OpenTerminal returns our terminal, through which c then prints, or nil if we have none. Closing a nil one does nothing.
func (c *Config) OpenTerminal() (_ *terminal.Terminal, err error) {
	if c.terminal, err = terminal.Open(c.Stderr); c.terminal != nil {
		c.Stderr = c.terminal
	}
	return c.terminal, err
}
