package outline

import (
	"context"
	"fmt"
)

// nodesPerCall is how many nodes of the whole tree take as long to fetch as one alone.
const nodesPerCall = 20

// accessible is what the accessibility tree says of a node. It is empty for a node that the tree ignores,
// and may be for one that is not in doubt.
type accessible struct {
	role, name, value string
	properties        map[string]string
	labelledBy        []*node
}

type treeValue struct {
	Value        any
	RelatedNodes []struct{ BackendDOMNodeID int64 }
}

func (v treeValue) String() string {
	if v.Value == nil {
		return ""
	}
	return fmt.Sprint(v.Value)
}

type tree struct {
	Nodes []struct {
		Ignored           bool
		BackendDOMNodeID  int64
		Role, Name, Value treeValue
		Properties        []struct {
			Name  string
			Value treeValue
		}
	}
}

// fetchTree asks about single nodes if few are in doubt, as in a long text or table. It needs look.
func (d *document) fetchTree(ctx context.Context) error {
	var found doubts
	found.gather(d.nodes[0], false)
	t, fetched := tree{}, false
	if len(found.nodes)*nodesPerCall <= found.boxes {
		t, fetched = d.fetchEach(ctx, found.nodes)
	}
	if !fetched {
		if err := d.frame.Session.Call(ctx, "Accessibility.getFullAXTree", map[string]any{"frameId": d.frame.ID}, &t); err != nil {
			return err
		}
	}
	d.takeTree(t)
	return nil
}

// fetchEach fails if a node has gone since the snapshot.
func (d *document) fetchEach(ctx context.Context, nodes []*node) (all tree, fetched bool) {
	for _, n := range nodes {
		var one tree
		if d.frame.Session.Call(ctx, "Accessibility.getPartialAXTree", map[string]any{"backendNodeId": n.backend, "fetchRelatives": false}, &one) != nil {
			return tree{}, false
		}
		all.Nodes = append(all.Nodes, one.Nodes...)
	}
	return all, true
}

func (d *document) takeTree(t tree) {
	byBackend := make(map[int64]*node, len(d.nodes))
	for _, n := range d.nodes {
		byBackend[n.backend] = n
	}
	for _, entry := range t.Nodes {
		n := byBackend[entry.BackendDOMNodeID]
		if n == nil || entry.Ignored || n.tag == "#text" {
			continue
		}
		a := accessible{role: entry.Role.String(), name: entry.Name.String(), value: entry.Value.String(), properties: map[string]string{}}
		for _, p := range entry.Properties {
			a.properties[p.Name] = p.Value.String()
			for _, related := range p.Value.RelatedNodes {
				if label := byBackend[related.BackendDOMNodeID]; label != nil && p.Name == "labelledby" {
					a.labelledBy = append(a.labelledBy, label)
				}
			}
		}
		n.accessible = a
	}
}

// property returns a state such as "expanded" from the tree, or from the markup where the tree lacks the node.
func (n *node) property(name string) string {
	switch {
	case n.accessible.properties[name] != "":
		return n.accessible.properties[name]
	case (name == "disabled" || name == "required" || name == "readonly") && n.isNative() && n.has(name):
		return "true"
	case n.accessible.role == "":
		return n.attributes["aria-"+name]
	}
	return ""
}
