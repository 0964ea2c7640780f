package yamlfile

import (
	"slices"

	"go.yaml.in/yaml/v3"
)

// maxMerged bounds the keys that a document's merges may bring in.
const maxMerged = 1_000_000

// Merge replaces each "<<" key by the keys that it brings in. A mapping's own keys outrank
// those, and an earlier mapping of a list a later one. What comes by an alias has that alias's line.
func Merge(root *yaml.Node) *Mistake {
	return (&merger{open: map[*yaml.Node]bool{}}).walk(root)
}

type merger struct {
	open   map[*yaml.Node]bool // the nodes around the one at hand
	merged int
}

// walk goes in the file's order, so an anchor's own merges are done before it is used.
func (m *merger) walk(n *yaml.Node) *Mistake {
	m.open[n] = true
	defer delete(m.open, n)
	for _, child := range n.Content {
		if mistake := m.walk(child); mistake != nil {
			return mistake
		}
	}
	var sources []*yaml.Node
	at := -1
	for i := 0; n.Kind == yaml.MappingNode && i < len(n.Content); i += 2 {
		if key := n.Content[i]; key.Tag == "!!merge" && at >= 0 {
			return mistakeAt(key.Line, "the key << is repeated (first on line %d); write one list, as in <<: [*a, *b]", n.Content[at].Line)
		} else if key.Tag == "!!merge" {
			at, sources = i, []*yaml.Node{n.Content[i+1]}
		}
	}
	if at < 0 {
		return nil
	}
	if sources[0].Kind == yaml.SequenceNode {
		sources = sources[0].Content
	}
	n.Content = slices.Delete(n.Content, at, at+2)
	return m.bringIn(n, sources)
}

func (m *merger) bringIn(n *yaml.Node, sources []*yaml.Node) *Mistake {
	taken := map[string]bool{}
	for pair := range slices.Chunk(n.Content, 2) {
		taken[keyText(pair[0])] = true
	}
	for _, source := range sources {
		from := target(source)
		switch m.merged += len(from.Content) / 2; {
		case from.Kind != yaml.MappingNode:
			return mistakeAt(source.Line, `<< takes keys with values, or a list of such, as in <<: *defaults; write "<<" for a key of that name`)
		case m.open[from]:
			return mistakeAt(source.Line, "this alias refers to itself; write the value out")
		case m.merged > maxMerged:
			return mistakeAt(source.Line, "merges bring in more than %d keys; write the values out", maxMerged)
		}
		lines := map[string]int{}
		for pair := range slices.Chunk(from.Content, 2) {
			key := keyText(pair[0])
			if first, repeated := lines[key]; repeated {
				return mistakeAt(pair[0].Line, "this key is repeated (first on line %d); keep one", first)
			}
			if lines[key] = pair[0].Line; !taken[key] {
				taken[key], n.Content = true, append(n.Content, through(source, pair[0]), through(source, pair[1]))
			}
		}
	}
	return nil
}

func target(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func through(source, n *yaml.Node) *yaml.Node {
	if source.Kind != yaml.AliasNode {
		return n
	}
	return &yaml.Node{Kind: yaml.AliasNode, Alias: target(n), Line: source.Line}
}

// keyText takes a key that is written as {literal: TEXT} for its text.
func keyText(key *yaml.Node) string {
	if key = target(key); len(key.Content) == 2 {
		key = target(key.Content[1])
	}
	return key.Value
}
