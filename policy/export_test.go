package policy

// Usual holds what these tests need of packages that import this one. extras_test.go fills it in.
var Usual struct {
	Extras        Extras
	Quoted        func(string) string
	SuggestGroups func(host string, others []string) string
}

func parse(filename string, data []byte) (*Policy, error) { return Parse(filename, data, Usual.Extras) }
