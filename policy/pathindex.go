package policy

import "maps"

// pathIndex finds the entries whose host and path pattern could match a
// request, at a cost that does not grow with the entries that cannot.
type pathIndex[T any] map[site]*pathNode[T]

// everyHost is the key of entries that hold for all declared hosts.
var everyHost = site{}

type pathNode[T any] struct {
	next    map[string]*pathNode[T] // by folded segment, "*" or "**"
	via     string                  // its key in its parent's next
	entries []T
}

func (index pathIndex[T]) add(s site, p pattern, entry T) {
	if index[s] == nil {
		index[s] = &pathNode[T]{}
	}
	node := index[s]
	for _, word := range p.names() {
		if node.next == nil {
			node.next = map[string]*pathNode[T]{}
		}
		if node.next[word] == nil {
			node.next[word] = &pathNode[T]{via: word}
		}
		node = node.next[word]
	}
	node.entries = append(node.entries, entry)
}

// find returns the entries that match under some reading of the path. In the
// rest of a wild path, a pattern matches when its literal segments appear in order.
func (index pathIndex[T]) find(s site, path requestPath) []T {
	if len(index) == 0 {
		return nil
	}
	live := nodeSet[T]{}
	live.enter(index[everyHost], false)
	for _, name := range covering(s.name) {
		live.enter(index[s.named(name)], false)
		live.enter(index[site{name: name}], false)
	}
	if path.opaque {
		return live.everything()
	}
	ended := nodeSet[T]{}
	for _, w := range path.words {
		if live = live.step(w); w.last {
			maps.Copy(ended, live)
		}
	}
	if path.wild {
		live = live.takeOrSkip(path.rest)
	}
	maps.Copy(live, ended)
	var found []T
	for node := range live {
		found = append(found, node.entries...)
	}
	return found
}

// nodeSet holds the places in the index that a path may have reached.
type nodeSet[T any] map[*pathNode[T]]bool

// enter adds a node, and those behind it that need no word: "**", and "*" too when loose.
func (set nodeSet[T]) enter(node *pathNode[T], loose bool) {
	if node == nil || set[node] {
		return
	}
	set[node] = true
	set.enter(node.next["**"], loose)
	if loose {
		set.enter(node.next["*"], loose)
	}
}

func (set nodeSet[T]) step(w word) nodeSet[T] {
	if len(set) == 0 {
		return set
	}
	after := nodeSet[T]{}
	for node := range set {
		if w.optional || node.via == "**" || w.joined && node.via == "*" {
			after.enter(node, false)
		}
		after.enter(node.next[w.name], false)
		after.enter(node.next["*"], false)
	}
	return after
}

// takeOrSkip tries both for each word.
func (set nodeSet[T]) takeOrSkip(words []string) nodeSet[T] {
	after := nodeSet[T]{}
	for node := range set {
		after.enter(node, true)
	}
	for _, word := range words {
		var reached []*pathNode[T]
		for node := range after {
			if next := node.next[word]; next != nil {
				reached = append(reached, next)
			}
		}
		for _, node := range reached {
			after.enter(node, true)
		}
	}
	return after
}

func (set nodeSet[T]) everything() []T {
	var found []T
	var collect func(*pathNode[T])
	collect = func(node *pathNode[T]) {
		found = append(found, node.entries...)
		for _, next := range node.next {
			collect(next)
		}
	}
	for node := range set {
		collect(node)
	}
	return found
}
