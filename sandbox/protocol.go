package sandbox

import "syscall"

// The names under which the binary is executed again.
const (
	initRole  = "sallyport-box-init"
	idMapRole = "sallyport-id-map"
)

// Init's descriptors. Its standard input carries the plan and then stays open
// while the supervisor lives: the kernel closes it however the supervisor ends. Pdeathsig
// would not do, since it fires when the starting thread ends, and Go ends
// threads at will.
const (
	reportFD    = 3
	firstFileFD = 4 // Spec.Files, then the trees that the supervisor opened
)

// maxReport bounds init's one message to the supervisor.
const maxReport = 64 << 10

// plan is what the supervisor tells init.
type plan struct {
	Path       string
	Args, Env  []string
	Mounts     []plannedMount
	Texts      map[string]string
	Files      int
	ListenPort int
	LeaveRoot  bool // init still has root's ids on the host, and must give them up
}

// lastFD is the highest descriptor that init is meant to have.
func (p plan) lastFD() int {
	last := firstFileFD + p.Files - 1
	for _, m := range p.Mounts {
		last = max(last, m.TreeFD)
	}
	return last
}

type plannedMount struct {
	Mount
	TreeFD int // a detached copy of Source; zero when init must make it
}

// report is init's answer. An empty one means that the program runs, and comes
// with the listener's descriptor.
type report struct {
	Step    Step
	Message string
	Errno   syscall.Errno
}
