package supervisor

import (
	"context"
	"sync/atomic"
	"testing"

	"sallyport/internal/gate/pagestate"
)

func TestWatchersShareOneCameraThatStopsWithTheLast(t *testing.T) {
	var s screen
	var started, stopped atomic.Int32
	film := func(ctx context.Context) {
		started.Add(1)
		<-ctx.Done()
		stopped.Add(1)
	}
	for round := range int32(2) {
		first, second := s.join(t.Context(), film), s.join(t.Context(), film)
		if first(); stopped.Load() != round {
			t.Fatal("the camera stopped with a watcher left")
		}
		if second(); started.Load() != round+1 || stopped.Load() != round+1 {
			t.Fatalf("%d cameras started and %d stopped, want %d", started.Load(), stopped.Load(), round+1)
		}
	}
}

func TestNoFrameOutlastsItsTake(t *testing.T) {
	var s screen
	s.cut(true)
	private := s.rolling()
	s.offer(private, pagestate.Frame{Title: "typed"})
	if frame, _ := s.now(); frame.Title != "typed" || !frame.Private {
		t.Errorf("during the take-over: %+v", frame)
	}
	s.cut(false)
	s.offer(private, pagestate.Frame{Title: "late"})
	if frame, _ := s.now(); frame.Title != "" || frame.Private {
		t.Errorf("after the hand-back: %+v", frame)
	}
}
