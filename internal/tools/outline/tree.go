package outline

import (
	"context"
	"fmt"
)

// accessible is what the accessibility tree says of a node. It is empty for a node that the tree ignores.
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

func (d *document) fetchTree(ctx context.Context) error {
	var tree struct {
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
	if err := d.frame.Session.Call(ctx, "Accessibility.getFullAXTree", map[string]any{"frameId": d.frame.ID}, &tree); err != nil {
		return err
	}
	byBackend := make(map[int64]*node, len(d.nodes))
	for _, n := range d.nodes {
		byBackend[n.backend] = n
	}
	for _, entry := range tree.Nodes {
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
	return nil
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
