package deploy

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"sallyport/policy"
	"sallyport/policy/policyfile"
)

// A key is one that the schema describes.
type key struct {
	Description      string
	Type, Default    any
	Ref              string `json:"$ref"`
	Enum             []string
	Minimum, Maximum *float64
	Required         []string
	Properties       map[string]key
	Items            *key

	path     string
	optional bool
	// parse reads a policy in which the key has a value, or is absent if that is nil.
	parse func(value any) (*policy.Policy, error)
}

// siblings are what a section needs beside the key under test.
var siblings = map[string]map[string]any{
	"":             {"version": 1, "name": "p", "hosts": map[string]any{"write": []string{"a.test"}}},
	".hosts":       {"write": []string{"a.test"}},
	".queries":     {"host": "a.test", "path": "/", "fields": map[string]string{"a": "b"}},
	".actions":     {"name": "r", "verdict": "ask", "request": map[string]string{"path": "/"}},
	".credentials": {"secret": "s", "host": "a.test"},
	".notify":      {"url": "https://b.test/", "secret_file": "key"},
}

func allKeys() (all []key) {
	var walk func(section key, wrap func(any) any)
	walk = func(section key, wrap func(any) any) {
		if section.Items != nil {
			item := *section.Items
			item.path = section.path
			walk(item, func(v any) any { return wrap([]any{v}) })
		}
		for name, k := range section.Properties {
			place := func(value any) any {
				whole := map[string]any{}
				maps.Copy(whole, siblings[section.path])
				if value != nil {
					whole[name] = value
				}
				return wrap(whole)
			}
			k.path, k.optional = section.path+"."+name, !slices.Contains(section.Required, name)
			k.parse = func(value any) (*policy.Policy, error) {
				return policyfile.Parse("p", must(json.Marshal(place(value))))
			}
			all = append(all, k)
			walk(k, place)
		}
	}
	var root key
	must(0, json.Unmarshal(PolicySchema, &root))
	walk(root, func(v any) any { return v })
	return all
}

func TestTheSchemaGivesTheParsersDefaults(t *testing.T) {
	checked := 0
	for _, k := range allKeys() {
		single := k.Enum != nil || k.Minimum != nil || k.Type == "boolean" || k.Ref == "#/$defs/duration"
		switch {
		case k.path == ".commits.hold": // Stating any value replaces the times of known clients.
			if hold := must(k.parse(nil)).Commits.Hold.String(); !strings.Contains(k.Description, " "+hold+" ") {
				t.Errorf("%s: the description lacks the default, %s", k.path, hold)
			}
		case k.path == ".queries.method": // Its absence stands for two methods.
		case k.Default != nil:
			checked++
			absent, stated := must(k.parse(nil)), must(k.parse(k.Default))
			stated.Limits.Set = absent.Limits.Set
			if !reflect.DeepEqual(absent, stated) {
				t.Errorf("%s: the schema's default, %v, is not the parser's", k.path, k.Default)
			}
		case single && k.optional:
			t.Errorf("%s: the schema gives no default", k.path)
		}
	}
	if checked == 0 {
		t.Error("found no default")
	}
}

func TestTheSchemaGivesTheParsersBoundsAndChoices(t *testing.T) {
	for _, k := range allKeys() {
		accepts := map[any]bool{}
		for _, choice := range k.Enum {
			accepts[choice] = true
		}
		if k.Minimum != nil {
			accepts[*k.Minimum], accepts[*k.Minimum-1] = true, false
		}
		if k.Maximum != nil {
			accepts[*k.Maximum], accepts[*k.Maximum+1] = true, false
		}
		for value, want := range accepts {
			if _, err := k.parse(value); (err == nil) != want {
				t.Errorf("%s: the schema accepts %v: %v; the parser says: %v", k.path, value, want, err)
			}
		}
	}
}
