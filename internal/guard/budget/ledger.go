package budget

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"time"

	"sallyport/internal/state/safefile"

	"golang.org/x/sys/unix"
)

const (
	ledgerFile    = "retries.json"
	ledgerVersion = 1
	maxLedger     = 16 << 20
	lockTimeout   = 5 * time.Second
	hourlyFactor  = 6
	hourSeconds   = 3600
)

// ledger holds each policy's retries of the last hour, by the Unix second.
type ledger struct {
	Version  int                      `json:"version"`
	Policies map[string]map[int64]int `json:"policies"`
}

// chargeHour adds a retry to the state folder's ledger, unless the policy's hour is full.
func chargeHour(stateDir, policy string, perRun int, now time.Time) (room bool, err error) {
	path := filepath.Join(stateDir, ledgerFile)
	held, err := lock(filepath.Join(stateDir, "retries.lock"))
	if err != nil {
		return false, err
	}
	defer func() { _ = held.Close() }()
	l, err := readLedger(path)
	if err != nil {
		return false, err
	}
	l.expire(now.Unix())
	spent := 0
	for _, count := range l.Policies[policy] {
		spent += max(count, 0)
	}
	if spent/hourlyFactor >= perRun {
		return false, nil
	}
	if l.Policies[policy] == nil {
		l.Policies[policy] = map[int64]int{}
	}
	l.Policies[policy][now.Unix()]++
	return true, l.write(path)
}

// expire also drops what lies far ahead, as after the clock was set back.
func (l ledger) expire(now int64) {
	maps.DeleteFunc(l.Policies, func(_ string, seconds map[int64]int) bool {
		maps.DeleteFunc(seconds, func(at int64, _ int) bool { return at <= now-hourSeconds || at >= now+hourSeconds })
		return len(seconds) == 0
	})
}

func lock(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := safefile.Lock(file, lockTimeout); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func readLedger(path string) (l ledger, err error) {
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return ledger{ledgerVersion, map[string]map[int64]int{}}, nil
	}
	if err != nil {
		return l, err
	}
	defer func() { _ = file.Close() }()
	if json.NewDecoder(io.LimitReader(file, maxLedger)).Decode(&l) != nil || l.Version != ledgerVersion || l.Policies == nil {
		return l, fmt.Errorf("%s is damaged, or is not in format %d", path, ledgerVersion)
	}
	return l, nil
}

// write replaces the file whole, so that a crash leaves the old one.
func (l ledger) write(path string) error {
	options := safefile.Options{Draft: filepath.Base(path) + ".new", Durability: safefile.SyncData}
	return safefile.WriteWith(path, options, func(draft *os.File) error { return json.NewEncoder(draft).Encode(l) })
}
