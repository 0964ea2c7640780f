package agent

import (
	"os"
	"path/filepath"
	"slices"
)

// systemPaths hold no user's secrets, and no agent runs without them.
var systemPaths = []string{"/bin", "/dev", "/etc", "/lib", "/lib64", "/proc", "/sbin", "/sys", "/usr"}

// programVariables list the folders in which programs and their libraries are looked for.
var programVariables = []string{"PATH", "LD_LIBRARY_PATH", "PYTHONPATH", "NODE_PATH", "VIRTUAL_ENV", "CONDA_PREFIX", "JAVA_HOME"}

// addSystemRules leaves no device that stores data, and none of the services in /run.
func (f *Files) addSystemRules() {
	f.set(hidden, "/dev", "/run", "/var/run")
	f.reveal(beneath("/dev", "null zero full random urandom tty nvidia* dri kfd dxg")...) // The last four are for local models.
	f.set(private, "/dev/shm")
	f.Folders = append(f.Folders, "/dev/pts")
	for link, target := range map[string]string{
		"fd": "/proc/self/fd", "stdin": "fd/0", "stdout": "fd/1", "stderr": "fd/2", "ptmx": "pts/ptmx",
	} {
		f.Links["/dev/"+link] = target
	}
	// NixOS keeps its programs behind the first three. A container's secrets were put there for its command.
	f.reveal(append(beneath("/run", "current-system opengl-driver wrappers media secrets"), "/var/run/secrets", "/etc/resolv.conf")...)
	f.set(hidden, beneath("/run/secrets", "kubernetes.io eks.amazonaws.com azure")...)
	if runtime := os.Getenv("XDG_RUNTIME_DIR"); filepath.IsAbs(runtime) {
		f.set(private, runtime)
	}
	// Programs name their threads in /proc. Its other files would let root run a program outside.
	f.set(writable, "/proc")
	f.freeze(beneath("/proc", "sys sysrq-trigger irq bus fs acpi scsi")...)
}

// addWritableRules is for the working folder and the temporary ones. A system's own folder is never one of them.
func (f *Files) addWritableRules() {
	f.set(writable, slices.DeleteFunc([]string{"/tmp", os.TempDir()}, isSystem)...)
	f.set(hidden, beneath("/tmp", "krb5cc_*")...)
	if isSystem(f.Work) {
		f.Warnings = append(f.Warnings, "the agent cannot write to its working folder, "+f.Work+", which is the system's; start it from another")
		return
	}
	f.set(writable, f.Work)
}

func isSystem(folder string) bool {
	return slices.Contains(systemPaths, folder) || slices.Contains([]string{"/", "/run", "/var", "/usr/bin", "/usr/lib", "/usr/local", "/usr/local/bin"}, folder)
}

// revealPrograms shows what the command needs to start, wherever it was installed.
func (f *Files) revealPrograms(command string) {
	f.reveal(command)
	var folders []string
	if real, _, ok := f.resolve(command); ok && filepath.Base(filepath.Dir(real)) == "bin" {
		folders = append(folders, filepath.Dir(real))
	}
	for _, name := range programVariables {
		folders = append(folders, filepath.SplitList(os.Getenv(name))...)
	}
	for _, folder := range slices.DeleteFunc(folders, func(folder string) bool { return !filepath.IsAbs(folder) }) {
		if f.reveal(folder); filepath.Base(folder) == "bin" {
			f.reveal(beneath(filepath.Dir(folder), "lib lib64 libexec pyvenv.cfg")...)
		}
	}
}
