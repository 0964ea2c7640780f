package drive

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sallyport/cdpgate/wire"
	"sallyport/internal/text/plaintext"
	"sallyport/internal/tools/outline"
)

const (
	worldName       = "drive"
	maxOutlineReads = 3 // of a page that navigates while it is read
)

//go:embed page.js
var pageScript string

// callPage runs one function of page.js. Its name and arguments are data.
var callPage = "function (name, ...args) {\n" + pageScript + "\nreturn steps[name](this, ...args);\n}"

// element is a control whose role and name are as the page has them now.
type element struct{ outline.Element }

func (e element) String() string {
	return fmt.Sprintf("%s %q", e.Locator.Role, plaintext.Line(e.Locator.Name, maxName))
}

type frameTree struct {
	Frame       struct{ ID, ParentID, LoaderID, URL string }
	ChildFrames []frameTree
}

// frames lists the frames of the tab in front, parents first, and names the document of each.
func (b *Browser) frames(ctx context.Context) (frames []outline.Frame, documents map[string]string, err error) {
	t, err := b.front(ctx)
	if err != nil {
		return nil, nil, err
	}
	b.mu.Lock()
	sessions := slices.SortedFunc(maps.Values(b.sessions), func(x, y *session) int { return strings.Compare(x.id, y.id) })
	b.mu.Unlock()
	children, documents := map[string][]outline.Frame{}, map[string]string{}
	var collect func(*session, frameTree)
	collect = func(s *session, tree frameTree) {
		f := tree.Frame
		children[f.ParentID] = append(children[f.ParentID], outline.Frame{ID: f.ID, Parent: f.ParentID, URL: f.URL, Session: s})
		documents[f.ID] = f.LoaderID
		for _, child := range tree.ChildFrames {
			collect(s, child)
		}
	}
	for _, s := range sessions {
		if s.tab != t {
			continue
		}
		var answer struct{ FrameTree frameTree }
		if err := s.Call(ctx, "Page.getFrameTree", nil, &answer); err == nil {
			collect(s, answer.FrameTree)
		} else if s == t.page || !isTransient(err) {
			b.dropIfClosed(t, err)
			return nil, nil, err
		}
	}
	frames = children[""]
	for i := 0; i < len(frames); i++ {
		frames = append(frames, children[frames[i].ID]...)
	}
	if len(frames) == 0 {
		return nil, nil, errTabGone
	}
	return frames, documents, nil
}

// isTransient is true for the failure of a call whose document or node has gone.
func isTransient(err error) bool {
	return errors.Is(err, errTabGone) || errors.As(err, new(*wire.Error))
}

func (b *Browser) readOutline(ctx context.Context, firstRef int) (o *outline.Outline, documents map[string]string, err error) {
	for range maxOutlineReads {
		var frames []outline.Frame
		if frames, documents, err = b.frames(ctx); err == nil {
			o, err = outline.Read(ctx, frames, firstRef)
		}
		if !isTransient(err) {
			break
		}
	}
	return o, documents, err
}

// identity is equal for references to one element, of whichever outline.
func (b *Browser) identity(ref string) string {
	if b.last != nil {
		if e, known := b.last.Element(ref); known {
			return fmt.Sprint(b.documents[e.Frame.ID], " ", e.Backend)
		}
	}
	return ref
}

// world returns our isolated world in a frame. The browser makes one for each name and document.
func (s *session) world(ctx context.Context, frame string) (int64, error) {
	var made struct{ ExecutionContextID int64 }
	err := s.Call(ctx, "Page.createIsolatedWorld", object{"frameId": frame, "worldName": worldName}, &made)
	return made.ExecutionContextID, err
}

// run calls one of our scripts on the object, or in the world, that params name.
func (s *session) run(ctx context.Context, script string, params object, result any, args ...any) error {
	arguments := []object{}
	for _, arg := range args {
		if id, isHandle := arg.(handle); isHandle {
			arguments = append(arguments, object{"objectId": id})
		} else {
			arguments = append(arguments, object{"value": arg})
		}
	}
	maps.Copy(params, object{"functionDeclaration": script, "arguments": arguments, "returnByValue": true, "awaitPromise": true})
	var answer struct {
		Result           struct{ Value json.RawMessage }
		ExceptionDetails *struct{ Exception struct{ Description string } }
	}
	switch err := s.Call(ctx, "Runtime.callFunctionOn", params, &answer); {
	case err != nil:
		return err
	case answer.ExceptionDetails != nil:
		return fmt.Errorf("the page could not be asked: %s", plaintext.Line(answer.ExceptionDetails.Exception.Description, maxName))
	case result == nil:
		return nil
	}
	return json.Unmarshal(answer.Result.Value, result)
}

// handle is a node in our world.
type handle string

// node is an argument for runScript: another node of the same frame.
type node int64

// runScript calls one of our scripts on a node.
func runScript(ctx context.Context, script string, f outline.Frame, backend int64, result any, args ...any) error {
	s := f.Session.(*session)
	world, err := s.world(ctx, f.ID)
	if err != nil {
		return err
	}
	defer func() { _ = s.Call(ctx, "Runtime.releaseObjectGroup", object{"objectGroup": worldName}, nil) }()
	args = append([]any{node(backend)}, args...)
	for i, arg := range args {
		if id, isNode := arg.(node); isNode {
			var found struct{ Object struct{ ObjectID handle } }
			if err := s.Call(ctx, "DOM.resolveNode", object{"backendNodeId": id, "executionContextId": world, "objectGroup": worldName}, &found); err != nil {
				return err
			}
			args[i] = found.Object.ObjectID
		}
	}
	return s.run(ctx, script, object{"objectId": args[0]}, result, args[1:]...)
}

func (e element) run(ctx context.Context, result any, name string, args ...any) error {
	return runScript(ctx, callPage, e.Frame, e.Backend, result, append([]any{name}, args...)...)
}
