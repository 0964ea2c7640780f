// Package remedy tells an administrator what to change where the system forbids a box.
package remedy

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"

	"sallyport/sandbox"
)

// ForbiddenError says that this system does not let the process build a box.
type ForbiddenError struct {
	Err    error  // what failed
	Remedy string // what an administrator can do about it
}

func (e *ForbiddenError) Error() string {
	return "this system forbids it (" + e.Err.Error() + "). " + e.Remedy
}

func (e *ForbiddenError) Unwrap() error { return e.Err }

// Explain puts a *ForbiddenError into an error of sandbox.Start that comes from the system's rules.
func Explain(err error) error {
	failed, ok := errors.AsType[*sandbox.StartError](err)
	if !ok {
		return err
	}
	errno, _ := errors.AsType[syscall.Errno](err)
	advice := remedy(failed.Step, errno, readSysctl)
	if advice == "" {
		return err
	}
	return &sandbox.StartError{Step: failed.Step, Err: &ForbiddenError{Err: failed.Err, Remedy: advice}}
}

func readSysctl(name string) string {
	value, _ := os.ReadFile("/proc/sys/" + strings.ReplaceAll(name, ".", "/")) // absent reads as unset
	return strings.TrimSpace(string(value))
}

func remedy(s sandbox.Step, errno syscall.Errno, sysctl func(name string) string) string {
	denied := errno == syscall.EPERM || errno == syscall.EACCES
	switch {
	case s == sandbox.StepIdentity:
		return fmt.Sprintf("Run as an ordinary user, or map uid and gid %d into the namespace.", sandbox.NobodyID)
	case s == sandbox.StepProc && denied:
		return "Parts of /proc are masked, so the box cannot have its own. " +
			"With Docker add `--security-opt systempaths=unconfined`, with Podman `--security-opt unmask=ALL`, " +
			"in Kubernetes set `procMount: Unmasked`; under systemd turn off ProtectKernelTunables, ProtectKernelLogs and ProtectHostname."
	case s != sandbox.StepNamespaces:
		return ""
	case errno == syscall.ENOSPC || errno == syscall.EUSERS:
		return "The limit on namespaces is zero or used up. Raise it: `sudo sysctl -w " + exhaustedLimit(sysctl) + "=15000`."
	case errno == syscall.ENOSYS || errno == syscall.EINVAL:
		return "The box needs Linux 5.12 or later, built with user, network, pid, IPC and UTS namespaces."
	case !denied:
		return ""
	case sysctl("kernel.unprivileged_userns_clone") == "0":
		return "User namespaces are switched off. Allow them: `sudo sysctl -w kernel.unprivileged_userns_clone=1`."
	case sysctl("kernel.apparmor_restrict_unprivileged_userns") == "1":
		return appArmorRemedy() + " " + containerRemedy
	default:
		return containerRemedy
	}
}

const containerRemedy = "In a container, allow user namespaces: with Docker add " +
	"`--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined`. " +
	"Under systemd, turn off RestrictNamespaces."

func appArmorRemedy() string {
	binary, err := os.Executable()
	if err != nil {
		binary = "/path/to/sallyport"
	}
	return "AppArmor restricts user namespaces. Put `abi <abi/4.0>, profile sallyport \"" + binary +
		"\" flags=(unconfined) { userns, }` in /etc/apparmor.d/sallyport and run `sudo apparmor_parser -r /etc/apparmor.d/sallyport`."
}

func exhaustedLimit(sysctl func(name string) string) string {
	for _, kind := range []string{"user", "net", "mnt", "pid", "ipc", "uts"} {
		if name := "user.max_" + kind + "_namespaces"; sysctl(name) == "0" {
			return name
		}
	}
	return "user.max_user_namespaces"
}
