package warm

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"sallyport/internal/run/chromium"
	"sallyport/internal/run/probe"
	"sallyport/internal/state/smallfile"
	"sallyport/sandbox/cgroup"
)

const (
	prestartLife  = time.Minute // an agent that has not asked for its browser by then starts one itself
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

// Prestart starts the browser of a `run` while the agent's runtime loads, with the flags of the program's
// last launch. It is only a guess: the agent gets that browser if it asks for exactly the same, and else a new one.
type Prestart struct {
	file  string
	known []byte // what file held

	mu      sync.Mutex
	browser *Browser
	expiry  *time.Timer
	asked   bool
	leaving sync.WaitGroup
}

// NewPrestart keeps at most 256 files. Two programs that share one cost each other only their early start.
func NewPrestart(stateDir, policyName string, command []string) *Prestart {
	sum := sha256.Sum256([]byte(policyName + "\x00" + filepath.Base(command[0])))
	return &Prestart{file: filepath.Join(stateDir, "launches", fmt.Sprintf("%02x.json", sum[0]))}
}

// Start shows that a box can be made: with the guessed browser, or with one that ends at once.
// withBox completes the guess with what the policy decides.
func (p *Prestart) Start(stateDir string, withBox func(chromium.Options) chromium.Options) error {
	ctx := context.Background()
	o, guessed := p.recall()
	if o = withBox(o); !guessed {
		o.Limits = cgroup.Limits{} // It ends at once, and the kernel takes long to move a process into a cgroup.
	}
	started, err := start(ctx, stateDir, o)
	if err != nil {
		return probe.Box(ctx, o.Binary) // The fault may be a limit's or the state folder's, and those are reported later.
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.browser = started; !guessed {
		p.giveUp()
		return nil
	}
	p.expiry = time.AfterFunc(prestartLife, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.giveUp()
	})
	return nil
}

// giveUp needs mu, and does not wait for the browser's end.
func (p *Prestart) giveUp() {
	if p.browser != nil {
		p.leaving.Go(p.browser.Discard)
		p.browser = nil
	}
}

// Take returns the browser if it was started as o says, or nil. It remembers the first o for the next run.
func (p *Prestart) Take(_ context.Context, o chromium.Options) *Browser {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.asked {
		p.asked = true
		p.remember(o)
	}
	b := p.browser
	if b == nil || !sameBrowser(o, b.options) || b.outdated() != nil {
		p.giveUp()
		return nil
	}
	p.browser = nil
	return b
}

// Close forgets the guess of a program that asked for no browser.
func (p *Prestart) Close() {
	p.mu.Lock()
	if p.expiry != nil {
		p.expiry.Stop()
		if !p.asked {
			_ = os.Remove(p.file)
		}
	}
	p.giveUp()
	p.mu.Unlock()
	p.leaving.Wait()
}

func (p *Prestart) recall() (o chromium.Options, ok bool) {
	p.known, _ = smallfile.Read(p.file, maxLaunchFile) // Nothing, or a part, does not parse.
	var last lastLaunch
	if json.Unmarshal(p.known, &last) != nil || last.Format != launchFormat {
		return o, false
	}
	return chromium.Options{Flags: last.Flags, Env: last.Env, Headed: last.Headed, StartPage: last.StartPage}, true // chromium.Start filters them again.
}

// remember may fail, or leave a torn file: the next run then starts no browser ahead.
func (p *Prestart) remember(o chromium.Options) {
	text, err := json.Marshal(lastLaunch{Format: launchFormat, Flags: o.Flags, Env: o.Env, Headed: o.Headed, StartPage: o.StartPage})
	switch {
	case err != nil || len(text) > maxLaunchFile || o.Profile != "": // A kept profile is opened only when it is asked for.
		_ = os.Remove(p.file)
	case !bytes.Equal(text, p.known):
		_ = os.MkdirAll(filepath.Dir(p.file), 0o700)
		_ = os.WriteFile(p.file, text, 0o600)
	}
}
