package drive

import (
	"context"

	"sallyport/internal/tools/outline"
)

// resolve finds a reference's element, if it is still what the last outline said.
func (b *Browser) resolve(ctx context.Context, ref string) (element, error) {
	was, err := b.lastSeen(ref)
	if err != nil {
		return element{}, err
	}
	return b.confirm(ctx, ref, was, b.documents)
}

func (b *Browser) lastSeen(ref string) (outline.Element, error) {
	if b.last != nil {
		if was, known := b.last.Element(ref); known {
			return was, nil
		}
	}
	return outline.Element{}, stale(ref, "is not in the last outline")
}

// confirm reads the whole page only if a look at the element alone leaves a doubt.
func (b *Browser) confirm(ctx context.Context, ref string, was outline.Element, documents map[string]string) (element, error) {
	if b.plainlyUnchanged(ctx, element{was}, documents) {
		return element{was}, nil
	}
	o, shown, err := b.readOutline(ctx, 1)
	if err != nil {
		return element{}, err
	}
	return findAgain(ref, was, documents, o, shown)
}

func (b *Browser) plainlyUnchanged(ctx context.Context, e element, documents map[string]string) bool {
	if e.Frame.Parent != "" || e.Locator.Name == "" { // A frame may be hidden from outside.
		return false
	}
	// Another document may give the same id to another node.
	if _, shown, err := b.frames(ctx); err != nil || shown[e.Frame.ID] != documents[e.Frame.ID] {
		return false
	}
	var now struct {
		outline.Markup
		Name string
	}
	return e.run(ctx, &now, "face") == nil && now.Markup == e.Markup && outline.Sanitize(now.Name) == e.Locator.Name
}

// findAgain looks for an element in a later outline. documents and shown are those of the two readings.
func findAgain(ref string, was outline.Element, documents map[string]string, o *outline.Outline, shown map[string]string) (element, error) {
	if document, there := shown[was.Frame.ID]; !there || document != documents[was.Frame.ID] {
		return element{}, stale(ref, "belongs to a document that is no longer shown")
	}
	for _, now := range o.Elements() {
		if now.Frame.ID != was.Frame.ID || now.Backend != was.Backend {
			continue
		}
		if now.Locator.Role != was.Locator.Role || now.Locator.Name != was.Locator.Name {
			return element{}, stale(ref, "has changed its role or name")
		}
		return element{now}, nil
	}
	return element{}, stale(ref, "is no longer on the page")
}
