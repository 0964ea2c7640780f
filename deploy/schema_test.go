package deploy

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sallyport/policy/policyfile"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"
)

const head = "version: 1\nname: p\n"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var schema = func() *jsonschema.Schema {
	compiler := jsonschema.NewCompiler()
	must(0, compiler.AddResource("policy.json", must(jsonschema.UnmarshalJSON(bytes.NewReader(PolicySchema)))))
	return compiler.MustCompile("policy.json")
}()

// judge returns what the parser and the schema say of a policy.
func judge(name, text string) (parsed, validated error) {
	_, parsed = policyfile.Parse(name, []byte(text))
	var value any
	if err := yaml.Unmarshal([]byte(text), &value); err != nil {
		return parsed, err
	}
	return parsed, schema.Validate(must(jsonschema.UnmarshalJSON(bytes.NewReader(must(json.Marshal(value))))))
}

func wantValid(t *testing.T, name, text string) {
	t.Helper()
	if parsed, validated := judge(name, text); parsed != nil || validated != nil {
		t.Errorf("%s\nparser: %v\nschema: %v", name, parsed, validated)
	}
}

type shape struct {
	Description string
	Properties  map[string]shape
	Items       *shape
}

// The parser answers an unknown key with all that it knows in that place.
func TestTheSchemaAndTheParserKnowTheSameKeys(t *testing.T) {
	var walk func(s shape, path string, wrap func(any) any)
	walk = func(s shape, path string, wrap func(any) any) {
		if s.Items != nil {
			walk(*s.Items, path, func(v any) any { return wrap([]any{v}) })
		}
		if s.Properties == nil {
			return
		}
		parsed, validated := judge("p", string(must(yaml.Marshal(wrap(map[string]any{"no_such_key_at_all": 1})))))
		if parsed == nil || validated == nil {
			t.Fatalf("%s: an unknown key passed: parser %v, schema %v", path, parsed, validated)
		}
		_, known, _ := strings.Cut(parsed.Error(), "use one of ")
		if got, want := slices.Sorted(maps.Keys(s.Properties)), slices.Sorted(strings.SplitSeq(known, ", ")); !slices.Equal(got, want) {
			t.Errorf("%s: the schema has %v; the parser says %v", path, got, parsed)
		}
		for key, inner := range s.Properties {
			if inner.Description == "" {
				t.Errorf("%s.%s has no description", path, key)
			}
			walk(inner, path+"."+key, func(v any) any {
				around := map[string]map[string]any{
					"":         {"version": 1, "name": "p", "hosts": map[string]any{"write": []string{"a.test"}}},
					".actions": {"name": "r", "verdict": "ask"},
				}[path]
				whole := map[string]any{}
				maps.Copy(whole, around)
				whole[key] = v
				return wrap(whole)
			})
		}
	}
	var root shape
	must(0, json.Unmarshal(PolicySchema, &root))
	walk(root, "", func(v any) any { return v })
}

func TestTheSchemaAndTheParserAgreeOnValues(t *testing.T) {
	const hosts = head + "hosts: {write: [a.test]}\n"
	for _, text := range []string{
		string(must(os.ReadFile("../policy/testdata/full.yaml"))),
		"version: 1\nname: Büro-2.a_b\nhosts: {read: [bücher.test, '*.b.test', 'a.test:8443'], allow_wildcards: true, allow_ports: [8443]}",
		hosts + "queries:\nactions:\nallow:\ncommits: {hold: 0, timeout: 1h30m}\nlimits: {memory: 1.5 GB, cpus: 0.5}",
		hosts + `actions: [{name: r, verdict: ask, press: {name: [a, {literal: "b*"}], role: {literal: row}, path: /%5Ba%5D}, facts: {a: {literal: ":new"}},
 request: {path: /$batch, fields: {a: {literal: "*"}}, free: [{literal: "*"}], graphql: {literal: "persisted {1}"}}}]`,
		head + "hosts: {read: ['https://a.test/', 'http://localhost:3000', 'http://[::1]:3000', 'https://10.0.0.5']}\nallow: {popups: ['https://10.0.0.5']}",
		hosts + "access: {token_file: token, groups: [agents]}",
	} {
		wantValid(t, text, text)
	}
	bad := []string{"name: p\nhosts: {read: [a.test]}", "version: 2\nname: p\nhosts: {read: [a.test]}", "version: 1\nname: a b\nhosts: {read: [a.test]}"}
	for _, entry := range []string{"{}", "{read: []}", "{read: a.test}", "{read: ['https://a.test/x']}", "{read: [192.0.2.1]}", "{read: [a.test], allow_ports: [0]}"} {
		bad = append(bad, head+"hosts: "+entry)
	}
	for _, rest := range []string{
		"commits: {mode: never}", "commits: {timeout: 5}", "queries: [{host: a.test}]", "queries: [{host: a.test, path: search}]",
		"actions: [{name: r, verdict: ask}]", "actions: [{name: r, verdict: maybe, request: {path: /}}]",
		"actions: [{name: r, verdict: ask, press: {require: valid}}]", "actions: [{name: r, verdict: ask, press: {name: []}}]",
		"actions: [{name: r, verdict: ask, press: {role: buton}}]", "actions: [{name: r, verdict: ask, press: {name: 'a*'}}]",
		"actions: [{name: r, verdict: ask, press: {path: '/[id]'}}]", "actions: [{name: r, verdict: ask, press: {name: a}, facts: {a: //b}}]",
		"limits: {memory: lots}", "limits: {pids: 0}", "browser: {profile: old}", "allow: {uploads: [~/files]}",
		"upstream: {proxy: 'socks5://p.test'}", "upstream: {resolve: {a.test: b.test}}", "credentials: [{secret: s}]", "access: {groups: agents}",
	} {
		bad = append(bad, hosts+rest)
	}
	for _, text := range bad {
		if parsed, validated := judge("p", text); parsed == nil || validated == nil {
			t.Errorf("%s\nparser: %v\nschema: %v", text, parsed, validated)
		}
	}
}

var yamlBlock = regexp.MustCompile("(?s)```ya?ml\n(.*?)```")

// A block that starts with a policy's key is a policy or a part of one. A part is given what it lacks.
func TestEveryDocumentedPolicyLoadsAndValidates(t *testing.T) {
	var root shape
	must(0, json.Unmarshal(PolicySchema, &root))
	firstKey, hostNamed := regexp.MustCompile(`^(?:\s*#.*\n)*\s*(\w+):`), regexp.MustCompile(`\bhost: "?([\w.-]+)`)
	checked := 0
	for _, page := range slices.Concat(must(filepath.Glob("../docs/*.md")), must(filepath.Glob("../*.md")), []string{"../internal/e2e/apps/README.md"}, must(filepath.Glob("*.md")), must(filepath.Glob("*/*.md"))) {
		for _, block := range yamlBlock.FindAllStringSubmatch(string(must(os.ReadFile(page))), -1) {
			text, key := block[1], firstKey.FindStringSubmatch(block[1])
			if key == nil || root.Properties[key[1]].Description == "" {
				continue
			}
			host := "app.example.com"
			if named := hostNamed.FindStringSubmatch(text); named != nil {
				host = named[1]
			}
			for key, value := range map[string]string{"version": "1", "name": "part", "hosts": "{write: [" + host + "]}"} {
				if !strings.Contains("\n"+text, "\n"+key+":") {
					text += key + ": " + value + "\n"
				}
			}
			checked++
			wantValid(t, page, text)
		}
	}
	if checked == 0 {
		t.Error("found no policy in the docs")
	}
}

// A shipped policy is a file of its own, or an entry of a ConfigMap.
func TestEveryShippedPolicyLoadsAndValidates(t *testing.T) {
	isPolicy, checked := regexp.MustCompile(`(?m)^hosts:`).MatchString, 0
	check := func(path, text string) {
		if isPolicy(text) {
			checked++
			wantValid(t, path, text)
		}
	}
	for _, folder := range []string{".", "../internal/demo"} {
		must(0, filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() || !strings.Contains(entry.Name(), ".yaml") && !strings.Contains(entry.Name(), ".yml") {
				return err
			}
			text := string(must(os.ReadFile(path)))
			check(path, text)
			for documents := yaml.NewDecoder(strings.NewReader(text)); ; {
				var manifest struct{ Data map[string]string }
				if documents.Decode(&manifest) != nil {
					break
				}
				for name, inner := range manifest.Data {
					check(path+" "+name, inner)
				}
			}
			return nil
		}))
	}
	if checked == 0 {
		t.Error("found no policy")
	}
}
