package token

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

const (
	callsFolder = "mcp-calls"
	// A count has one width, so that a single small write replaces it. It begins with its format's version.
	countFormat = "1 %s %010d\n"
	maxCount    = 64
)

// ErrCapReached is Spend's answer once the day's calls are used.
var ErrCapReached = errors.New("the daily cap is reached")

// Reset is when the count next starts from zero.
func Reset(now time.Time) time.Time { return now.UTC().Truncate(24 * time.Hour).Add(24 * time.Hour) }

// Spend counts one call, unless the UTC day already has limit. Services that share the state folder share the count.
func Spend(stateDir string, t Token, limit int, now time.Time) error {
	if err := os.MkdirAll(filepath.Join(stateDir, callsFolder), 0o700); err != nil {
		return err
	}
	file, calls, err := openCount(stateDir, t, os.O_RDWR|os.O_CREATE, now)
	if err != nil {
		return err
	}
	if calls >= limit {
		_ = file.Close()
		return ErrCapReached
	}
	_, err = file.WriteAt(fmt.Appendf(nil, countFormat, day(now), calls+1), 0)
	return errors.Join(err, file.Close())
}

// Calls returns the count of the UTC day.
func Calls(stateDir string, t Token, now time.Time) (int, error) {
	file, calls, err := openCount(stateDir, t, os.O_RDONLY, now)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	return calls, file.Close()
}

// openCount returns the file locked.
func openCount(stateDir string, t Token, flag int, now time.Time) (file *os.File, calls int, err error) {
	if file, err = os.OpenFile(filepath.Join(stateDir, callsFolder, t.ID()), flag|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0o600); err != nil {
		return nil, 0, err
	}
	if err = lock(file); err == nil {
		calls, err = readCount(file, now)
	}
	if err != nil {
		return nil, 0, errors.Join(err, file.Close())
	}
	return file, calls, nil
}

func readCount(file *os.File, now time.Time) (calls int, err error) {
	data, err := io.ReadAll(io.NewSectionReader(file, 0, maxCount))
	if err != nil || len(data) == 0 {
		return 0, err
	}
	var counted string
	if _, err = fmt.Sscanf(string(data), countFormat, &counted, &calls); err == nil {
		_, err = time.Parse(time.DateOnly, counted)
	}
	if err != nil || calls < 0 || string(data) != fmt.Sprintf(countFormat, counted, calls) {
		return 0, fmt.Errorf("%s is damaged; remove it, and the day's count starts again", file.Name())
	}
	if counted != day(now) {
		return 0, nil
	}
	return calls, nil
}

func day(now time.Time) string { return now.UTC().Format(time.DateOnly) }

// forgetCalls follows no link out of the state folder, since root may be the one who revokes.
func forgetCalls(stateDir string, t Token) {
	if root, err := os.OpenRoot(stateDir); err == nil {
		_ = root.Remove(filepath.Join(callsFolder, t.ID())) // A leftover is never read again.
		_ = root.Close()
	}
}
