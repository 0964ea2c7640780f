package policyfile

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"sallyport/policy"
	"sallyport/policy/internal/syntax"
)

const (
	maxCount  = 1_000_000_000
	minMemory = 1 << 20
	maxMemory = 1 << 50
	minCPUs   = 0.01
	maxCPUs   = 4096
)

var (
	memorySyntax = regexp.MustCompile(`^([0-9]+(?:\.[0-9]+)?) ?([a-z]*)$`)
	memoryUnits  = map[string]float64{
		"": 1, "b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12,
		"kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40,
		"ki": 1 << 10, "mi": 1 << 20, "gi": 1 << 30, "ti": 1 << 40,
		"k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40,
	}
)

func readLimits(r *syntax.Reader, f syntax.Field, into *policy.Settings) {
	fields := r.Section(f, "memory", "cpus", "pids", "duration", "actions", "retries")
	limits := &into.Limits
	limits.Set.Memory = memory(r, fields["memory"], &limits.Memory)
	limits.Set.CPUs = cpus(r, fields["cpus"], &limits.CPUs)
	limits.Set.PIDs = count(r, fields["pids"], 1, &limits.PIDs)
	limits.Set.Duration = r.Duration(fields["duration"], time.Millisecond, &limits.Duration)
	limits.Set.Actions = count(r, fields["actions"], 1, &limits.Actions)
	limits.Set.Retries = count(r, fields["retries"], 0, &limits.Retries)
}

// The functions below store a value when its key is present, and report whether it was.

func count(r *syntax.Reader, f syntax.Field, least int, into *int) bool {
	if !f.Present() {
		return false
	}
	text := r.WholeNumber(f)
	n, err := strconv.Atoi(text)
	if err != nil || n < least || n > maxCount || strconv.Itoa(n) != text {
		r.Reject(f, "%s is not usable; write a whole number from %d to %d", syntax.Shown(text), least, maxCount)
	}
	*into = n
	return true
}

func memory(r *syntax.Reader, f syntax.Field, into *int64) bool {
	if !f.Present() {
		return false
	}
	text, size := r.Text(f), 0.0
	if parts := memorySyntax.FindStringSubmatch(strings.ToLower(text)); parts != nil {
		if n, err := strconv.ParseFloat(parts[1], 64); err == nil {
			size = n * memoryUnits[parts[2]]
		}
	}
	if size >= minMemory && size <= maxMemory {
		*into = int64(size)
	} else {
		r.Reject(f, "%s is not a usable size; write at least 1MiB, with a unit, such as 512MiB or 2GiB", syntax.Shown(text))
	}
	return true
}

func cpus(r *syntax.Reader, f syntax.Field, into *float64) bool {
	if !f.Present() {
		return false
	}
	text := r.Text(f)
	if n, err := strconv.ParseFloat(text, 64); err == nil && n >= minCPUs && n <= maxCPUs {
		*into = n
	} else {
		r.Reject(f, "%s is not usable; write a number of cores from %v to %v, such as 2 or 0.5", syntax.Shown(text), minCPUs, maxCPUs)
	}
	return true
}
