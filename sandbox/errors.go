package sandbox

import "errors"

// StartError says why a box did not start.
type StartError struct {
	Step Step
	Err  error
}

func (e *StartError) Error() string { return "cannot start the box: " + e.Err.Error() }
func (e *StartError) Unwrap() error { return e.Err }

// Step tells apart the failures that have different remedies.
type Step string

// The steps that a system's rules may forbid, and all the others.
const (
	StepIdentity   Step = "identity"
	StepNamespaces Step = "namespaces"
	StepProc       Step = "proc"
	StepOther      Step = "other"
)

// stepError is a failure at a known step.
type stepError struct {
	step Step
	error
}

func (e stepError) Unwrap() error { return e.error }

func stepOf(err error) Step {
	if at, ok := errors.AsType[stepError](err); ok {
		return at.step
	}
	return StepOther
}

// reportedError is a failure inside init, with its errno kept.
type reportedError report

func (e reportedError) Error() string { return e.Message }
func (e reportedError) Unwrap() error { return e.Errno }
