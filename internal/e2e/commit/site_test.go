package commit

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"sallyport/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// A page's control is #go, which lies at the same point in every page, so that no
// script has to look for it. {write} is where a commit goes, by any method.
type page struct {
	body         string
	inner, third string // served at {inner} and {third}, on any host
	header       map[string]string
	write        http.HandlerFunc // answers at {write}, if set
}

const prelude = `<!doctype html><meta charset=utf-8><title>Expenses</title><link rel=icon href="data:,">
<style>
body { margin: 0; padding-top: 200px }
#go, .go { position: fixed; left: 100px; top: 100px; width: 200px; height: 50px; margin: 0; box-sizing: border-box }
iframe { position: absolute; left: 0; top: 0; width: 500px; height: 300px; border: 0 }
</style>
<script>
function post(body = 'sent', to = '{write}') { return fetch(to, {method: 'POST', body}).then(r => r.status, () => 0) }
function get(from) { return fetch(typeof from === 'string' ? from : '{write}').then(r => r.status, () => 0) }
addEventListener('mousemove', e => e.target.closest('#go') && top.postMessage(location.pathname, '*'))
addEventListener('message', e => { window.hovered = e.data })
// Reading a property is no act, and an image is no press's request.
Object.defineProperty(window, 'settled', {get: () => new Promise(r => setTimeout(() => Object.assign(new Image, {onerror: () => r(), src: '/read?' + Math.random()})))})
</script><body>`

// site serves the pages of many visits, each under its own id.
type site struct {
	*testenv.Origin
	mu    sync.Mutex
	pages map[string]page
}

func newSite(t *testing.T) *site {
	s := &site{pages: map[string]page{}}
	s.Origin = testenv.NewOrigin(t, s)
	return s
}

func (s *site) add(p page) (id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	id = fmt.Sprintf("visit%03d", len(s.pages))
	s.pages[id] = p
	return id
}

func fill(text, id string) string {
	return strings.NewReplacer("{write}", "/write/"+id, "{page}", "/page/"+id, "{inner}", "/inner/"+id,
		"{third}", "/third/"+id, "{read}", "/read/"+id).Replace(text)
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	parts := append(strings.Split(r.URL.Path, "/"), "", "")
	kind, id := parts[1], parts[2]
	s.mu.Lock()
	p := s.pages[id]
	s.mu.Unlock()
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Content-Type", "text/html")
	w.Header().Set("Access-Control-Allow-Origin", "*")
	if kind == "page" {
		for name, value := range p.header {
			w.Header().Set(name, fill(value, id))
		}
	}
	if kind == "write" && p.write != nil {
		p.write(w, r)
		return
	}
	if strings.HasSuffix(r.URL.Path, "/stay") { // A form that goes here leaves its page standing.
		w.WriteHeader(http.StatusNoContent)
		return
	}
	body := map[string]string{"page": p.body, "inner": p.inner, "third": p.third}[kind]
	_, _ = io.WriteString(w, fill(prelude+cmp.Or(body, "Done"), id))
}

func (s *site) writes(id string) []testenv.Arrival {
	return slices.DeleteFunc(s.Arrivals(), func(a testenv.Arrival) bool { return !strings.HasPrefix(a.Path, "/write/"+id) })
}
