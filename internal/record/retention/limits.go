package retention

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	maxDays = 36500
	minSize = 1 << 20
	maxSize = 1 << 60
)

// Limits says what to keep. A zero field sets no limit.
type Limits struct {
	Age  time.Duration // since a run's end
	Size int64         // bytes on disk, of all runs together
}

var (
	daysSyntax = regexp.MustCompile(`^([0-9]+(?:\.[0-9]+)?)d([0-9].*)?$`)
	sizeSyntax = regexp.MustCompile(`^([0-9]+(?:\.[0-9]+)?) ?([a-z]+)$`)
	// The units of a policy's limits.memory.
	sizeUnits = map[string]float64{
		"b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12,
		"kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40,
		"ki": 1 << 10, "mi": 1 << 20, "gi": 1 << 30, "ti": 1 << 40,
		"k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40,
	}
)

// ParseAge reads a Go duration, which may begin with days. Zero is refused: it could mean all or nothing.
func ParseAge(text string) (time.Duration, error) {
	days, rest := 0.0, text
	if parts := daysSyntax.FindStringSubmatch(text); parts != nil {
		days, _ = strconv.ParseFloat(parts[1], 64) // too many digits give +Inf
		if rest = parts[2]; rest == "" {
			rest = "0"
		}
	}
	age, err := time.ParseDuration(rest)
	if err == nil && days+age.Hours()/24 <= maxDays {
		if age += time.Duration(days * 24 * float64(time.Hour)); age >= time.Second {
			return age, nil
		}
	}
	return 0, fmt.Errorf("%.40q is not a usable duration; write 1s to %dd with a unit, such as 90d or 36h, or leave it out to keep all", text, maxDays)
}

// ParseSize reads a size. It needs a unit, since a bare 10 meant as GiB would remove every run.
func ParseSize(text string) (int64, error) {
	if parts := sizeSyntax.FindStringSubmatch(strings.ToLower(text)); parts != nil {
		number, _ := strconv.ParseFloat(parts[1], 64) // too many digits give +Inf
		if size := number * sizeUnits[parts[2]]; size >= minSize && size <= maxSize {
			return int64(size), nil
		}
	}
	return 0, fmt.Errorf("%.40q is not a usable size; write at least 1MiB with a unit, such as 10GiB, or leave it out to keep all", text)
}
