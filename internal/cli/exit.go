package cli

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"
)

const (
	exitFailure    = 1
	exitUsage      = 2   // also any error for which a command chose no status
	exitNoReply    = 3   // approve, decline: what became of the answer is not known
	exitReview     = 123 // run, report --check: the report does not say ok
	exitLimit      = 124 // run: a limit stopped the agent
	exitOwnFailure = 125 // run: our failure, told apart from the agent's
)

// exitError ends the program with code. A nil err prints nothing.
type exitError struct {
	code int
	err  error
}

func (e exitError) Error() string {
	if e.err == nil {
		return fmt.Sprintf("exit status %d", e.code)
	}
	return e.err.Error()
}

func (e exitError) Unwrap() error { return e.err }

// exitStatus prints err, which cmd returned, and gives the exit status for it.
func exitStatus(stderr io.Writer, cmd *cobra.Command, err error) int {
	if err == nil {
		return 0
	}
	exit := exitError{code: exitUsage, err: err}
	var pointer *exitError
	switch {
	case errors.As(err, &exit):
	case errors.As(err, &pointer):
		exit = *pointer
	case cmd.Name() == "run":
		exit.code = exitOwnFailure
	}
	if exit.err != nil {
		_, _ = fmt.Fprintln(stderr, "sallyport:", exit.err)
	}
	return exit.code
}
