package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

type reason struct{ Code, Meaning, Next string }

var reasonComment = regexp.MustCompile(`^\w+ means that (.)(.+) Next: (.+)$`)

// reasons reads the constants of type policy.Reason, and their comments.
func reasons(root string) (all []reason, err error) {
	file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(root, "policy/reason.go"), nil, parser.ParseComments)
	if err != nil {
		return nil, err
	}
	for node := range ast.Preorder(file) {
		spec, ok := node.(*ast.ValueSpec)
		if !ok || fmt.Sprint(spec.Type) != "Reason" {
			continue
		}
		comment := reasonComment.FindStringSubmatch(strings.Join(strings.Fields(spec.Doc.Text()), " "))
		code, ok := spec.Values[0].(*ast.BasicLit)
		if !ok || comment == nil {
			return nil, fmt.Errorf(`%s needs a literal code, and a comment of the form "%[1]s means that ... Next: ..."`, spec.Names[0])
		}
		all = append(all, reason{strings.Trim(code.Value, `"`), strings.ToUpper(comment[1]) + comment[2], comment[3]})
	}
	slices.SortFunc(all, func(a, b reason) int { return strings.Compare(a.Code, b.Code) })
	return all, nil
}
