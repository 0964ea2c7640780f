package syntax

import (
	"go.yaml.in/yaml/v3"

	"sallyport/internal/text/yamlfile"
)

// maxExpandedSize bounds a document with its aliases written out.
const maxExpandedSize = 8 << 20

// Document returns the root of the file's one YAML document.
func (r *Reader) Document(data []byte, explain yamlfile.Explainer) Field {
	root, mistake := yamlfile.Parse(data, explain)
	switch {
	case mistake != nil:
		r.FailAt(mistake.Line, "%s", mistake.Text)
	case root == nil:
		r.FailAt(1, "the policy is empty; `sallyport init` writes a starter")
	default:
		r.aliased = map[*yaml.Node]bool{}
		r.measure(root, map[*yaml.Node]int{})
		if mistake := yamlfile.Merge(root); mistake != nil {
			r.FailAt(mistake.Line, "%s", mistake.Text)
		}
	}
	return Field{node: root}
}

// measure returns a node's size with aliases written out, and refuses what
// would grow without bound or be read in some special way.
func (r *Reader) measure(n *yaml.Node, anchored map[*yaml.Node]int) int {
	size := 1 + len(n.Value)
	if n.Kind == yaml.AliasNode {
		r.aliased[n.Alias] = true
		var finished bool
		if size, finished = anchored[n.Alias]; !finished {
			r.fail(n, "this alias refers to itself; write the value out")
		}
	}
	if n.Style&yaml.TaggedStyle != 0 && n.Tag != "!!str" {
		r.fail(n, "a YAML tag (!) has no meaning in a policy; remove it, or put the value in quotes")
	}
	for _, child := range n.Content {
		if size += r.measure(child, anchored); size > maxExpandedSize {
			r.fail(child, "aliases expand to more than %d MB; write the values out", maxExpandedSize>>20)
			return 0
		}
	}
	if n.Anchor != "" {
		anchored[n] = size
	}
	return size
}
