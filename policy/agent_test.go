package policy

import (
	"fmt"
	"strings"
	"testing"
)

func TestOnlyNamesThatAProviderOwnsAreAdmitted(t *testing.T) {
	usual, strict := mustParse(t, twoHosts), mustParse(t, twoHosts+"agent: {hosts: []}")
	for host, want := range map[string]bool{
		"api.anthropic.com": true, "API.OpenAI.com.": true, "bedrock-runtime.eu-west-1.amazonaws.com": true, "us-central1-aiplatform.googleapis.com": true,
		"bedrock-runtime.s3.amazonaws.com": false, "bedrock-runtime.s3-us-west-2.amazonaws.com": false, "anybody.openai.azure.com": false,
		"storage.googleapis.com": false, "api.browser-use.com": false, "x.api.anthropic.com": false, "api.anthropic.com.evil.test": false,
	} {
		if got := usual.JudgeTunnel(host, 443).Verdict == Allow; got != want {
			t.Errorf("%s: admitted is %v", host, got)
		}
		if strict.JudgeTunnel(host, 443).Verdict == Allow || usual.JudgeTunnel(host, 8443).Verdict == Allow {
			t.Errorf("%s is admitted in spite of agent.hosts, or on another port", host)
		}
	}
}

func TestBaseURLVariables(t *testing.T) {
	for entry, want := range map[string]string{
		"OPENAI_BASE_URL=http://127.0.0.1:8000/v1":         "[] [tcp://localhost:8000]",
		"OPENAI_API_BASE=\"http://LocalHost:1234\"\r":      "[] [tcp://localhost:1234]",
		"OLLAMA_HOST=0.0.0.0":                              "[] [tcp://localhost:11434]",
		"OLLAMA_HOST=:11500":                               "[] [tcp://localhost:11500]",
		"OLLAMA_HOST=gpu-box":                              "[] [tcp://gpu-box:11434]",
		"LLM_BASE_URL=http://[::1]:8080":                   "[] [tcp://[::1]:8080]",
		"VLLM_API_BASE=https://192.0.2.7":                  "[] [tcp://192.0.2.7:443]",
		"AZURE_OPENAI_ENDPOINT=https://mine.openai.test/":  "[mine.openai.test] []",
		"ANTHROPIC_BASE_URL=https://key@gate.test:8443/v1": "[gate.test:8443] []",
		"ANTHROPIC_BASE_URL=https://docs.test":             "[] []", // the browser's
		"ANTHROPIC_BASE_URL=https://*.gate.test":           "[] []",
		"OPENAI_BASE_URL=":                                 "[] []",
		"BASE_URL=https://site.test":                       "[] []",
	} {
		o := Overrides{Agent: AgentOverrides{Models: Models([]string{entry})}}
		p, err := Build(mustParse(t, twoHosts), o)
		if err != nil || fmt.Sprint(p.Agent.Hosts, p.Agent.Endpoints) != want {
			t.Errorf("%s gives %v, %v; want %s", entry, p.Agent, err, want)
		}
		if p, _ = Build(mustParse(t, twoHosts+"agent: {hosts: []}"), o); len(p.Agent.Hosts)+len(p.Agent.Endpoints) > 0 {
			t.Errorf("%s widens agent.hosts", entry)
		}
	}
}

func TestAWildcardForTheBrowserLeavesTheModelItsHost(t *testing.T) {
	base := mustParse(t, head+"hosts: {read: ['*.corp.test', '*.openai.com', api.anthropic.com], allow_wildcards: true}")
	p, err := Build(base, Overrides{Agent: AgentOverrides{Models: Models([]string{"OPENAI_BASE_URL=https://llm.corp.test"})}})
	if err == nil {
		p, err = Build(p, Overrides{ReadOnly: true})
	}
	for host, gated := range map[string]bool{"llm.corp.test": false, "api.openai.com": false, "wiki.corp.test": true, "api.anthropic.com": true} {
		if err != nil || p.Gated(host) != gated || (p.JudgeTunnel(host, 443).Verdict == Allow) == gated {
			t.Errorf("%s: want gated %v; %v", host, gated, err)
		}
	}
}

func TestTheFlagInARefusalAdmitsIt(t *testing.T) {
	base := mustParse(t, twoHosts)
	for _, e := range []Endpoint{{"a.test", 443}, {"a.test", 8443}, {"127.0.0.1", 3000}, {"192.0.2.7", 443}} {
		var o AgentOverrides
		flag, value, _ := strings.Cut(base.JudgeTunnel(e.Host, e.Port).Flag, " ")
		if o.Hosts = []string{value}; flag == "--agent-port" {
			o.Hosts, o.Ports = nil, o.Hosts
		}
		p, err := Build(base, Overrides{Agent: o})
		if err != nil || p.JudgeTunnel(e.Host, e.Port).Verdict != Allow && (len(p.Agent.Endpoints) != 1 || p.Agent.Endpoints[0].Port != e.Port) {
			t.Errorf("%s %s does not admit %v: %v", flag, value, e, err)
		}
	}
}

func TestMistakesInTheAgentSection(t *testing.T) {
	for section, want := range map[string]string{
		"{network: open, hosts: []}":       "mean nothing",
		"{network: off}":                   "confined",
		"{hosts: ['tcp://docs.test:443']}": "tunnel around the gate",
		"{hosts: ['tcp://db.test']}":       "a host and a port",
		"{hosts: ['http://ollama:11434']}": "tcp://ollama:11434",
		"{hosts: ['localhost:11434']}":     "agent.ports",
		"{hosts: [192.0.2.7]}":             "tcp://",
		"{write: [$HOME/out]}":             "not expanded",
		"{read: ['~/.config/*']}":          "not expanded",
		"{read: [~]}":                      "in quotes",
	} {
		if _, err := parse("p.yaml", []byte(twoHosts+"agent: "+section)); err == nil || !strings.Contains(err.Error(), "p.yaml:4") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v; want %q on line 4", section, err, want)
		}
	}
}
