package testenv

import (
	"context"
	"slices"
	"sync"
)

// Journal is a growing list that can be waited on. The zero value is ready.
type Journal[T any] struct {
	mu      sync.Mutex
	entries []T
	grown   chan struct{}
}

// Add appends an entry and wakes those who wait.
func (j *Journal[T]) Add(entry T) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.entries = append(j.entries, entry)
	if j.grown != nil {
		close(j.grown)
		j.grown = nil
	}
}

// All returns the entries so far.
func (j *Journal[T]) All() []T {
	entries, _ := j.snapshot()
	return slices.Clone(entries)
}

// Wait returns the first entry, past or future, that matches.
func (j *Journal[T]) Wait(ctx context.Context, match func(T) bool) (T, error) {
	for next := 0; ; {
		ended := context.Cause(ctx) // Read first: entries added before the end still count.
		entries, grown := j.snapshot()
		for ; next < len(entries); next++ {
			if match(entries[next]) {
				return entries[next], nil
			}
		}
		if ended != nil {
			var none T
			return none, ended
		}
		select {
		case <-grown:
		case <-ctx.Done():
		}
	}
}

func (j *Journal[T]) snapshot() ([]T, <-chan struct{}) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.grown == nil {
		j.grown = make(chan struct{})
	}
	return j.entries, j.grown
}
