package payload

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"

	"sallyport/internal/gate/dom"
)

const (
	maxGraphQLTokens = 50_000 // also bounds the parser's depth of recursion //limit:graphql-tokens
	maxGraphQLCalls  = 100

	// Persisted begins the name of a GraphQL operation that is known only by its hash.
	Persisted = "persisted "
	// unreadGraphQL names a document that some server may run, and whose root fields are not known.
	unreadGraphQL = "unreadable document"
)

// ParseGraphQL fails for a text that has no operation, and for one that servers may read in different ways.
func ParseGraphQL(text string) (*ast.QueryDocument, error) {
	document, err := parser.ParseQueryWithTokenLimit(&ast.Source{Input: text}, maxGraphQLTokens)
	if err == nil && (len(document.Operations) == 0 || oddCommentEnd.MatchString(text)) {
		err = errNoOperation
	}
	return document, err
}

// nameGraphQL replaces the fields that hold a document or its hash by the names of what they run.
func (p *Payload) nameGraphQL(o *Operation) {
	var hashes, digests []string
	o.fields = slices.DeleteFunc(o.fields, func(e dom.Entry) bool {
		switch name := strings.ToLower(LastSegment(e.Name)); {
		case name == "sha256hash":
			hashes = append(hashes, e.Value)
			return true
		case name != "query" && name != WholeBody || strings.Contains(e.Name, "variables."):
			return false
		}
		roots := p.rootsOf(e.Value)
		if len(roots) > 0 {
			o.GraphQL, digests = append(o.GraphQL, roots...), append(digests, fmt.Sprintf("%x", sha256.Sum256([]byte(e.Value))))
		}
		return len(roots) > 0 && roots[0] != unreadGraphQL
	})
	for _, hash := range hashes {
		if slices.Contains(digests, hash) {
			p.SpelledOut = append(p.SpelledOut, hash)
		} else {
			o.GraphQL = append(o.GraphQL, Persisted+hash)
		}
	}
	if o.GraphQL = slices.Compact(slices.Sorted(slices.Values(o.GraphQL))); len(o.GraphQL) > 0 {
		// The operation's name is the client's choice.
		o.fields = slices.DeleteFunc(o.fields, func(e dom.Entry) bool {
			return LastSegment(e.Name) == "operationName" || strings.HasSuffix(e.Name, "persistedQuery.version")
		})
	}
}

// rootsOf names every root field of a document, whichever of its operations is selected.
func (p *Payload) rootsOf(text string) []string {
	roots, known := p.documents[text]
	if known || !strings.Contains(text, "{") {
		return roots
	}
	if p.parsed++; p.parsed > maxGraphQLCalls {
		return []string{unreadGraphQL}
	}
	document, err := ParseGraphQL(text)
	if err != nil {
		if strings.Contains(text, "mutation") || strings.Contains(err.Error(), "exceeded token limit") { // The parser has no error value for that.
			return []string{unreadGraphQL}
		}
		return nil
	}
	fragments := map[string]ast.SelectionSet{}
	for _, fragment := range document.Fragments {
		fragments[fragment.Name] = append(fragments[fragment.Name], fragment.SelectionSet...)
		p.readArguments(fragment.SelectionSet)
	}
	entered := map[string]bool{}
	for _, operation := range document.Operations {
		roots = appendRoots(roots, string(operation.Operation), operation.SelectionSet, fragments, entered)
		p.readArguments(operation.SelectionSet)
		for _, variable := range operation.VariableDefinitions {
			p.readArgument(variable.Variable, variable.DefaultValue)
		}
	}
	if p.documents == nil {
		p.documents = map[string][]string{}
	}
	p.documents[text] = roots
	return roots
}

func appendRoots(roots []string, kind string, set ast.SelectionSet, fragments map[string]ast.SelectionSet, entered map[string]bool) []string {
	for _, selection := range set {
		switch s := selection.(type) {
		case *ast.Field:
			if s.Name != "__typename" || len(set) == 1 {
				roots = append(roots, kind+" "+s.Name)
			}
		case *ast.InlineFragment:
			roots = appendRoots(roots, kind, s.SelectionSet, fragments, entered)
		case *ast.FragmentSpread:
			if key := kind + " " + s.Name; !entered[key] {
				entered[key] = true
				roots = appendRoots(roots, kind, fragments[s.Name], fragments, entered)
			}
		}
	}
	return roots
}

// readArguments notes the values that a document spells out.
func (p *Payload) readArguments(set ast.SelectionSet) {
	for _, selection := range set {
		switch s := selection.(type) {
		case *ast.Field:
			for _, argument := range s.Arguments {
				p.readArgument(argument.Name, argument.Value)
			}
			p.readArguments(s.SelectionSet)
		case *ast.InlineFragment:
			p.readArguments(s.SelectionSet)
		}
	}
}

func (p *Payload) readArgument(name string, value *ast.Value) {
	switch {
	case value == nil:
	case value.Kind == ast.Variable:
		p.aliases = append(p.aliases, dom.Entry{Name: name, Value: value.Raw})
	case value.Kind == ast.ListValue || value.Kind == ast.ObjectValue:
		for _, child := range value.Children {
			p.readArgument(cmp.Or(child.Name, name), child.Value)
		}
	default:
		p.arguments = append(p.arguments, dom.Entry{Name: name, Value: value.Raw})
	}
}

var (
	errNoOperation = errors.New("the text is no GraphQL document")
	// Some lexers end a comment at these, and the rest of its line is then part of the document.
	oddCommentEnd = regexp.MustCompile(`#[^\n\r]*[\x{2028}\x{2029}]`)
)

func (o Operation) hasUnreadGraphQL() bool { return slices.Contains(o.GraphQL, unreadGraphQL) }
