package outline

import (
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	maxFrames    = 50      //limit:outline-frames
	maxNodes     = 300_000 // of all frames together //limit:outline-nodes
	maxTreeNodes = 30_000  // a larger document's accessibility tree is too slow to fetch
	frameTimeout = 5 * time.Second
)

// Read outlines the page that has these frames, the top one first. References are numbered from firstRef.
// An inner frame that cannot be read is marked so; only the top frame's failure is an error.
func Read(ctx context.Context, frames []Frame, firstRef int) (*Outline, error) {
	if len(frames) == 0 {
		return nil, errors.New("there is no page to read")
	}
	r := reader{frames: map[string]Frame{}, captured: map[string]*document{}}
	for _, f := range frames {
		r.frames[f.ID] = f
	}
	top, err := r.open(ctx, frames[0], white)
	if err != nil {
		return nil, fmt.Errorf("reading the page: %w", err)
	}
	r.openInner(ctx, top)
	if err := ctx.Err(); err != nil {
		return nil, fmt.Errorf("reading the page: %w", err)
	}
	w := writer{firstRef: max(firstRef, 1), cut: r.cut}
	w.document(top)
	return w.finish(), nil
}

// A reader gathers the documents of one reading.
type reader struct {
	frames        map[string]Frame
	captured      map[string]*document // by frame; one snapshot holds all the documents of a process
	opened, nodes int
	cut           bool
}

func (r *reader) open(ctx context.Context, frame Frame, backdrop colour) (*document, error) {
	if r.captured[frame.ID] == nil {
		if err := r.capture(ctx, frame.Session); err != nil {
			return nil, err
		}
	}
	d := r.captured[frame.ID]
	if d == nil || len(d.nodes) == 0 {
		return nil, errors.New("the frame is gone")
	}
	d.frame = frame
	d.look(backdrop)
	if len(d.nodes) <= maxTreeNodes {
		if err := d.fetchTree(ctx); err != nil {
			return nil, err
		}
	}
	d.findControls()
	return d, nil
}

// openInner reads the visible frames of a document, and theirs.
func (r *reader) openInner(ctx context.Context, d *document) {
	for _, n := range d.nodes {
		if !n.isFrame() || !n.visible {
			continue
		}
		if r.opened++; r.opened > maxFrames {
			return
		}
		if n.content = r.contentOf(ctx, d.frame, n); n.content != nil {
			r.openInner(ctx, n.content)
		}
	}
}

func (r *reader) contentOf(ctx context.Context, parent Frame, owner *node) *document {
	ctx, cancel := context.WithTimeout(ctx, frameTimeout)
	defer cancel()
	var described struct{ Node struct{ FrameID string } }
	if parent.Session.Call(ctx, "DOM.describeNode", map[string]any{"backendNodeId": owner.backend}, &described) != nil {
		return nil
	}
	frame, known := r.frames[described.Node.FrameID]
	if !known {
		return nil
	}
	d, _ := r.open(ctx, frame, owner.backdrop)
	return d
}
