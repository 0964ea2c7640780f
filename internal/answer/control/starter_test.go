package control

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestOnlyAPeerThatIsShownToBeApartFromTheClientPasses(t *testing.T) {
	const user, desktop = 1000, "0::/desktop"
	process := func(pid, parent, terminal int) ancestor { // Pids rise with time here.
		return ancestor{pid: pid, parent: parent, started: uint64(pid), terminal: terminal, uid: user, cgroup: desktop}
	}
	with := func(a ancestor, change func(*ancestor)) ancestor {
		change(&a)
		return a
	}
	first := with(process(1, 0, 0), func(a *ancestor) { a.uid, a.cgroup = 0, "0::/init.scope" })
	tmux, shell, client, wrapper := process(20, 1, 0), process(30, 20, 7), process(40, 30, 7), process(50, 40, 0)
	line := []ancestor{process(60, 50, 0), wrapper, client, shell, tmux, first}
	under := func(parent int) ancestor { return process(90, parent, 8) }
	orphan := process(70, 1, 0)
	for name, c := range map[string]struct {
		peer    []ancestor
		adopter int
		want    string
	}{
		"another pane":                   {[]ancestor{under(70), process(70, 20, 8), tmux, first}, 1, ""},
		"a sibling with no terminal":     {[]ancestor{process(70, 20, 0), tmux, first}, 1, ""},
		"an older terminal":              {[]ancestor{under(10), process(10, 1, 0), first}, 1, ""},
		"a new terminal in its cgroup":   {[]ancestor{under(70), with(orphan, func(a *ancestor) { a.cgroup = "0::/other" }), first}, 1, ""},
		"a login that root began":        {[]ancestor{under(70), with(orphan, func(a *ancestor) { a.uid = 0 }), first}, 1, ""},
		"one that entered the container": {[]ancestor{under(0)}, 1, ""},
		"the client":                     {line[2:], 1, "is the client"},
		"a wrapper":                      {line[1:], 1, "is the client"},
		"a child with a terminal":        {append([]ancestor{under(40)}, line[2:]...), 1, "is the client"},
		"the client's terminal":          {append([]ancestor{process(90, 30, 7)}, line[3:]...), 1, "client's terminal"},
		"an older daemon's job":          {[]ancestor{process(90, 10, 0), process(10, 1, 0), first}, 1, "no terminal"},
		"an orphan with a terminal":      {[]ancestor{under(70), orphan, first}, 1, "could have started"},
		"an orphan as old as the client": {[]ancestor{under(70), with(orphan, func(a *ancestor) { a.started = 40 }), first}, 1, "could have started"},
		"an orphan of a subreaper":       {[]ancestor{under(70), process(70, 20, 8), tmux, first}, 20, "could have started"},
		"an adopter that is unknown":     {[]ancestor{under(70), process(70, 20, 8), tmux, first}, 0, "could have started"},
		"an ancestor's pid used again":   {[]ancestor{under(20), with(tmux, func(a *ancestor) { a.started = 80 }), first}, 1, "could have started"},
		"a parent that cannot be read":   {[]ancestor{under(70)}, 1, "cannot be read"},
		"a peer that has ended":          {nil, 1, "cannot be read"},
	} {
		if got := newStarter(line, 2, c.adopter).objection(c.peer); (got == "") != (c.want == "") || !strings.Contains(got, c.want) {
			t.Errorf("%s: %q, want %q", name, got, c.want)
		}
	}
	if (&Starter{}).objection([]ancestor{under(0)}) == "" {
		t.Error("a peer passed though the client is unknown")
	}
}

func TestTheAdopterOfOrphansIsFound(t *testing.T) {
	if got := findAdopter(); got == 0 || got == os.Getpid() {
		t.Errorf("process %d adopts", got)
	}
	check(t, unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
	defer func() { check(t, unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0)) }()
	if got := findAdopter(); got != os.Getpid() {
		t.Errorf("process %d adopts, not this subreaper", got)
	}
}

func TestANameCannotForgeAnAncestor(t *testing.T) {
	cmd := exec.Command("sh", "-c", `printf ') S 1 1 1 9\nUid:' > /proc/$$/comm; echo; read -r _`)
	input, err := cmd.StdinPipe()
	check(t, err)
	renamed, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	defer func() { _, _ = input.Close(), cmd.Wait() }()
	_, err = renamed.Read(make([]byte, 1))
	check(t, err)
	line := ancestry(cmd.Process.Pid)
	if len(line) < 2 || line[1].pid != os.Getpid() || line[0].uid != os.Getuid() || !servesParent(line[0], line[1]) {
		t.Errorf("got %+v", line)
	}
}
