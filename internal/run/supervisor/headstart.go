package supervisor

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"sallyport/internal/box/browser"
)

const (
	headStartLife = time.Minute // an agent that has not asked for its browser by then starts one itself
	launchFormat  = 1
	maxLaunchFile = 64 << 10
)

// lastLaunch is how a program asked for its first browser the last time that it ran.
type lastLaunch struct {
	Format    int      `json:"version"`
	Flags     []string `json:"flags"`        // only those known to be harmless
	Env       []string `json:"env,omitzero"` // likewise
	Headed    bool     `json:"headed,omitzero"`
	StartPage bool     `json:"start_page"`
}

// headStart starts the browser of a `run` while the agent's runtime loads, with the flags of the program's
// last launch. It is only a guess: the agent gets that browser if it asks for exactly the same, and else a new one.
type headStart struct {
	file  string
	known []byte // what file held

	mu      sync.Mutex
	spare   *spare
	lapse   *time.Timer
	asked   bool
	leaving sync.WaitGroup
}

// newHeadStart keeps at most 256 files. Two programs that share one cost each other only their head start.
func newHeadStart(stateDir, policyName string, command []string) *headStart {
	sum := sha256.Sum256([]byte(policyName + "\x00" + filepath.Base(command[0])))
	return &headStart{file: filepath.Join(stateDir, "launches", fmt.Sprintf("%02x.json", sum[0]))}
}

// begin shows that a box can be made: with the guessed browser, or with one that ends at once.
func (h *headStart) begin(s *Setup) error {
	ctx := context.Background()
	o, guessed := h.recall()
	started, err := startSpare(ctx, s.StateDir, s.withBox(o))
	if err != nil {
		return probe(ctx, s.Binary, nil) // The fault may be a limit's or the state folder's, and those are reported later.
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.spare = started; !guessed {
		h.giveUp()
		return nil
	}
	h.lapse = time.AfterFunc(headStartLife, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.giveUp()
	})
	return nil
}

// giveUp needs mu, and does not wait for the browser's end.
func (h *headStart) giveUp() {
	if h.spare != nil {
		h.leaving.Go(h.spare.discard)
		h.spare = nil
	}
}

func (h *headStart) take(_ context.Context, o browser.Options) *spare {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.asked {
		h.asked = true
		h.remember(o)
	}
	s := h.spare
	if s == nil || !sameBrowser(o, s.options) || s.outdated() != nil {
		h.giveUp()
		return nil
	}
	h.spare = nil
	return s
}

// close forgets the guess of a program that asked for no browser.
func (h *headStart) close() {
	h.mu.Lock()
	if h.lapse != nil {
		h.lapse.Stop()
		if !h.asked {
			_ = os.Remove(h.file)
		}
	}
	h.giveUp()
	h.mu.Unlock()
	h.leaving.Wait()
}

func (h *headStart) recall() (o browser.Options, ok bool) {
	file, err := os.Open(h.file)
	if err != nil {
		return o, false
	}
	defer func() { _ = file.Close() }()
	h.known, _ = io.ReadAll(io.LimitReader(file, maxLaunchFile)) // A part does not parse.
	var last lastLaunch
	if json.Unmarshal(h.known, &last) != nil || last.Format != launchFormat {
		return o, false
	}
	return browser.Options{Flags: last.Flags, Env: last.Env, Headed: last.Headed, StartPage: last.StartPage}, true // browser.Start filters them again.
}

// remember may fail, or leave a torn file: the next run then has no head start.
func (h *headStart) remember(o browser.Options) {
	text, err := json.Marshal(lastLaunch{Format: launchFormat, Flags: o.Flags, Env: o.Env, Headed: o.Headed, StartPage: o.StartPage})
	switch {
	case err != nil || len(text) > maxLaunchFile || o.Profile != "": // A kept profile is opened only when it is asked for.
		_ = os.Remove(h.file)
	case !bytes.Equal(text, h.known):
		_ = os.MkdirAll(filepath.Dir(h.file), 0o700)
		_ = os.WriteFile(h.file, text, 0o600)
	}
}
