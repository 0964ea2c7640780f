package cli

import (
	"bytes"
	"regexp"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"sallyport/deploy"
	"sallyport/policy"
	"sallyport/policy/policyfile"
)

func TestTemplatesValidateWithTheirCommentedLinesToo(t *testing.T) {
	source, err := jsonschema.UnmarshalJSON(bytes.NewReader(deploy.PolicySchema))
	compiler := jsonschema.NewCompiler()
	if err != nil || compiler.AddResource("policy.json", source) != nil {
		t.Fatal("the schema cannot be read:", err)
	}
	schema := compiler.MustCompile("policy.json")
	for _, name := range append(templateNames(), "") {
		chosen, _ := chooseTemplate(name, policy.Overrides{})
		written, err := starterFor(chosen.text, "p.yaml", chosen.placeholder)
		if err != nil {
			t.Fatal(name, err)
		}
		for _, text := range []string{written, regexp.MustCompile(`(?m)^#(\w|  )`).ReplaceAllString(written, "$1")} {
			var value any
			p, err := policyfile.Parse(name, []byte(text))
			if err != nil || yaml.Unmarshal([]byte(text), &value) != nil {
				t.Fatal(name, err)
			}
			if err := schema.Validate(value); err != nil {
				t.Error(name, err)
			}
			if set := p.Limits.Set; set.Memory || set.CPUs || set.PIDs {
				t.Errorf("%s needs cgroups", name)
			}
		}
	}
}
