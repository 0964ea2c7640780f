package supervisor

import (
	"context"
	"sync/atomic"
	"testing"

	"sallyport/internal/answer/liveinput"
)

func TestWatchersShareOneCaptureThatStopsWithTheLast(t *testing.T) {
	var s liveView
	var started, stopped atomic.Int32
	capture := func(ctx context.Context) {
		started.Add(1)
		<-ctx.Done()
		stopped.Add(1)
	}
	for round := range int32(2) {
		first, second := s.join(t.Context(), capture), s.join(t.Context(), capture)
		if first(); stopped.Load() != round {
			t.Fatal("the capture stopped with a watcher left")
		}
		if second(); started.Load() != round+1 || stopped.Load() != round+1 {
			t.Fatalf("%d captures started and %d stopped, want %d", started.Load(), stopped.Load(), round+1)
		}
	}
}

func TestNoFrameOutlastsItsPeriod(t *testing.T) {
	var s liveView
	s.nextPeriod(true)
	private := s.currentPeriod()
	s.offer(private, liveinput.Frame{Title: "typed"})
	if frame, _ := s.now(); frame.Title != "typed" || !frame.Private {
		t.Errorf("during the take-over: %+v", frame)
	}
	s.nextPeriod(false)
	s.offer(private, liveinput.Frame{Title: "late"})
	if frame, _ := s.now(); frame.Title != "" || frame.Private {
		t.Errorf("after the hand-back: %+v", frame)
	}
}
