package supervisor

import "context"

// MaxWarm bounds the warm browsers of a service, over all its policies.
const MaxWarm = 16

// stock is the warm browsers of one load of the policies. A reload replaces it whole.
type stock struct {
	ctx      context.Context // ends when the service drains
	lull     *lull
	each     int // browsers wanted for a policy
	policies int
	shelves  []*shelf
}

// add gives the next policy its shelf, or returns nil if it gets no browser. Past MaxWarm, earlier policies come first.
func (st *stock) add(s *Setup) *shelf {
	share := MaxWarm / st.policies
	if len(st.shelves) < MaxWarm%st.policies {
		share++
	}
	if share = min(share, st.each); share == 0 {
		return nil
	}
	sh := newShelf(st.ctx, s, st.lull, share)
	st.shelves, s.spares = append(st.shelves, sh), sh
	return sh
}

func (st *stock) fill() {
	for _, sh := range st.shelves {
		sh.fill()
	}
}

// close returns when the browsers that no run has taken are gone.
func (st *stock) close() {
	for _, sh := range st.shelves {
		sh.cancel()
	}
	for _, sh := range st.shelves {
		sh.wait()
	}
}
