package cdpgate

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"sallyport/cdpgate/wire"
	"sallyport/internal/testenv"
)

func TestAClosedTabsWrittenFramesAreForgotten(t *testing.T) {
	g := &Gate{link: wire.NewLink(nil), sessions: map[string]*Session{}, targets: map[string]*target{}}
	for _, id := range []string{"closed", "open"} {
		page := g.targetFor(TargetInfo{ID: id, Type: "page"})
		page.own = &Session{gate: g, id: id, target: page}
		g.sessions[id] = page.own
		opened, err := wire.Peek(fmt.Appendf(nil, `{"method":"Page.documentOpened","params":{"frame":{"id":"in-%s"}},"sessionId":"%[1]s"}`, id))
		testenv.Check(t, err)
		g.onEvent(opened)
	}
	g.dropSession("closed")
	if left := slices.Collect(maps.Keys(g.supplied.frames)); len(left) != 1 || !g.supplied.frames["in-open"].current {
		t.Errorf("the frames left are %v, want only the open tab's", left)
	}
}
