package control

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strconv"

	"sallyport/policy"
)

// Starter is the MCP client that started this process. It has our user, so only
// its place among the processes tells it, and what it starts, from a person.
type Starter struct {
	lineage   []ancestor // this process, then its ancestors; empty if /proc cannot be trusted
	top       int        // the last of line that is part of the client
	adopter   int        // the first of line that may adopt the client's orphans
	terminals []int      // the client's
}

// FindStarter looks once, while the client still waits for our first answer.
func FindStarter() *Starter {
	if self, _ := os.Readlink("/proc/self"); self != strconv.Itoa(os.Getpid()) { // It is another PID namespace's.
		return &Starter{}
	}
	line, top := ancestry(os.Getpid()), 1
	for top+1 < len(line) && servesParent(line[top], line[top+1]) {
		top++
	}
	return newStarter(line, top, findAdopter())
}

func newStarter(line []ancestor, top, adopterPID int) *Starter {
	s := &Starter{lineage: line, top: min(top, len(line)-1)}
	if adopterPID != 0 {
		s.adopter = slices.IndexFunc(line, func(a ancestor) bool { return a.pid == adopterPID })
	}
	if s.adopter < 0 {
		s.adopter = len(line)
	}
	for i, a := range line {
		if a.terminal != 0 && (i <= s.top || len(s.terminals) == 0) {
			s.terminals = append(s.terminals, a.terminal)
		}
	}
	return s
}

// objection is "" only for a peer that is shown to be apart from the client. peer is its ancestry.
func (s *Starter) objection(peer []ancestor) string {
	const unknown = "its ancestry cannot be read in /proc"
	if len(peer) == 0 || len(s.lineage) == 0 {
		return unknown
	}
	// The two lines meet at s.line[shared], and branch is the child of that on the peer's side.
	shared, branch := len(s.lineage), peer[0]
	for _, a := range peer {
		if i := slices.IndexFunc(s.lineage, a.is); i >= 0 {
			shared = i
			break
		} else if a.pid != 1 {
			branch = a
		}
	}
	met, last := shared < len(s.lineage), peer[len(peer)-1]
	switch {
	case shared <= s.top:
		return "it is the client, or was started by it"
	case slices.Contains(s.terminals, peer[0].terminal):
		return "it is in the client's terminal"
	case met && shared < s.adopter: // Its parent forked it, as tmux, sshd or an IDE does for a terminal.
		return ""
	case peer[0].terminal == 0:
		return "it has no terminal"
	case !met && last.parent != 0:
		return unknown
	case !met && last.pid != 1: // It entered the container from outside.
		return ""
	}
	// The branch may be an orphan of the client's, unless it is older, or was given what a child does not inherit.
	ownCgroup := branch.cgroup != "" && !slices.ContainsFunc(s.lineage, func(a ancestor) bool { return a.cgroup == branch.cgroup })
	roots := branch.uid == 0 && s.lineage[s.top].uid != 0
	if branch.started < s.lineage[s.top].started || ownCgroup || roots {
		return ""
	}
	return "its terminal's program started after the client, and the client could have started it"
}

// barredAsClient refuses the request unless its sender is apart from the MCP client, if there is one.
func (s *Server) barredAsClient(w http.ResponseWriter, r *http.Request) bool {
	if s.starter == nil {
		return false
	}
	var line []ancestor
	if who, _ := r.Context().Value(peerKey{}).(*peer); who != nil {
		line = who.ancestry
	}
	why := s.starter.objection(line)
	if why != "" {
		http.Error(w, fmt.Sprintf("this command may come from the run's own MCP client (%s): %s; a person answers in the client's form, "+
			"or runs it in a terminal of their own: another tab or tmux pane, one that is older than the client, or `ssh -t`", policy.ReasonOwnClient, why), http.StatusForbidden)
	}
	return why != ""
}

// forPeople guards a route that lets something out, or shows what the tools do not.
func (s *Server) forPeople(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !s.barredAsClient(w, r) {
			next.ServeHTTP(w, r)
		}
	})
}
