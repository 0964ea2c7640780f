package policy

import "maps"

// pathIndex finds the entries whose host and path pattern could match a
// request, at a cost that does not grow with the entries that cannot.
type pathIndex[T any] map[site]*pathNode[T]

// everyHost is the key of entries that hold for all declared hosts.
var everyHost = site{}

// pathNode is a run of words at which no patterns part, so that a long pattern costs no more than a short one.
type pathNode[T any] struct {
	words   []string                // folded segments, "*" or "**"; a root has ""
	next    map[string]*pathNode[T] // by first word
	entries []T
}

// entries returns the list for a host and pattern, which is valid until the next call.
func (index pathIndex[T]) entries(s site, p pattern) *[]T {
	words := append([]string{""}, p.names()...)
	if index[s] == nil {
		index[s] = &pathNode[T]{words: words}
	}
	for node := index[s]; ; node = node.next[words[0]] {
		shared := 0
		for shared < min(len(words), len(node.words)) && words[shared] == node.words[shared] {
			shared++
		}
		if tail := node.words[shared:]; len(tail) > 0 {
			*node = pathNode[T]{words: node.words[:shared], next: map[string]*pathNode[T]{tail[0]: {tail, node.next, node.entries}}}
		}
		if words = words[shared:]; len(words) == 0 {
			return &node.entries
		}
		if node.next == nil {
			node.next = map[string]*pathNode[T]{}
		}
		if node.next[words[0]] == nil {
			node.next[words[0]] = &pathNode[T]{words: words}
		}
	}
}

func (index pathIndex[T]) add(s site, p pattern, entry T) {
	entries := index.entries(s, p)
	*entries = append(*entries, entry)
}

// find returns the entries that match under some reading of the path. In the
// rest of a wild path, a pattern matches when its literal segments appear in order.
func (index pathIndex[T]) find(s site, path requestPath) []T {
	if len(index) == 0 {
		return nil
	}
	live := placeSet[T]{}
	live.enter(place[T]{node: index[everyHost]}, false)
	for _, name := range covering(s.name) {
		live.enter(place[T]{node: index[s.named(name)]}, false)
		live.enter(place[T]{node: index[site{name: name}]}, false)
	}
	if path.opaque {
		return live.everything()
	}
	ended := placeSet[T]{}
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
	for at := range live {
		if at.word == len(at.node.words)-1 {
			found = append(found, at.node.entries...)
		}
	}
	return found
}

// place is a word of a node. Without a node it is nowhere.
type place[T any] struct {
	node *pathNode[T]
	word int
}

func (at place[T]) after(word string) place[T] {
	switch next := at.word + 1; {
	case next == len(at.node.words):
		return place[T]{node: at.node.next[word]}
	case at.node.words[next] == word:
		return place[T]{at.node, next}
	}
	return place[T]{}
}

// placeSet holds the places in the index that a path may have reached.
type placeSet[T any] map[place[T]]bool

// enter adds a place, and those behind it that need no word: "**", and "*" too when loose.
func (set placeSet[T]) enter(at place[T], loose bool) {
	if at.node == nil || set[at] {
		return
	}
	set[at] = true
	set.enter(at.after("**"), loose)
	if loose {
		set.enter(at.after("*"), loose)
	}
}

func (set placeSet[T]) step(w word) placeSet[T] {
	if len(set) == 0 {
		return set
	}
	after := placeSet[T]{}
	for at := range set {
		if via := at.node.words[at.word]; w.optional || via == "**" || w.joined && via == "*" {
			after.enter(at, false)
		}
		after.enter(at.after(w.name), false)
		after.enter(at.after("*"), false)
	}
	return after
}

// takeOrSkip tries both for each word.
func (set placeSet[T]) takeOrSkip(words []string) placeSet[T] {
	after := placeSet[T]{}
	for at := range set {
		after.enter(at, true)
	}
	for _, word := range words {
		var reached []place[T]
		for at := range after {
			if next := at.after(word); next.node != nil {
				reached = append(reached, next)
			}
		}
		for _, at := range reached {
			after.enter(at, true)
		}
	}
	return after
}

func (set placeSet[T]) everything() []T {
	var found []T
	var collect func(*pathNode[T])
	collect = func(node *pathNode[T]) {
		found = append(found, node.entries...)
		for _, next := range node.next {
			collect(next)
		}
	}
	for at := range set {
		collect(at.node)
	}
	return found
}
