package testenv

import (
	"context"
	"regexp"
	"strings"
	"testing"
)

// Stream is a program's output, which a test can wait on. The zero value is ready.
type Stream struct {
	chunks Journal[string] // An empty one marks the end.
	taken  int             // bytes that Next has returned
}

func (s *Stream) Write(p []byte) (int, error) {
	if len(p) > 0 {
		s.chunks.Add(string(p))
	}
	return len(p), nil
}

// String returns all that was written so far.
func (s *Stream) String() string { return strings.Join(s.chunks.All(), "") }

// await calls found with the text as it grows, and is false if that ends, or Patience does, first.
func (s *Stream) await(found func(text string) bool) bool {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	var text strings.Builder
	last, _ := s.chunks.Wait(ctx, func(chunk string) bool {
		text.WriteString(chunk)
		return chunk == "" || found(text.String())
	})
	return last != ""
}

// Line returns the first whole line, past or future, that starts with prefix and contains text.
func (s *Stream) Line(t testing.TB, prefix, text string) (line string) {
	t.Helper()
	next := 0
	if !s.await(func(all string) bool {
		for line = range strings.Lines(all[next : strings.LastIndexByte(all, '\n')+1]) {
			if next += len(line); strings.HasPrefix(line, prefix) && strings.Contains(line, text) {
				return true
			}
		}
		return false
	}) {
		t.Fatalf("no line starts with %q and contains %q", prefix, text)
	}
	return strings.TrimSuffix(line, "\n")
}

// After returns the rest of the first line, past or future, that starts with prefix.
func (s *Stream) After(t testing.TB, prefix string) string {
	t.Helper()
	return strings.TrimPrefix(s.Line(t, prefix, ""), prefix)
}

// Next reads on to the pattern's next match, and returns what it read and the match's last group.
func (s *Stream) Next(t testing.TB, pattern string) (text, group string) {
	t.Helper()
	wanted := regexp.MustCompile(pattern)
	var at []int
	if !s.await(func(all string) bool {
		text = all[min(s.taken, len(all)):]
		at = wanted.FindStringSubmatchIndex(text)
		return at != nil
	}) {
		t.Fatalf("no %q in:\n%s", pattern, text)
	}
	s.taken += at[1]
	return text[:at[1]], text[at[len(at)-2]:at[len(at)-1]]
}
