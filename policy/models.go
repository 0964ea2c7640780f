package policy

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// providers answer for models alone, under names that only their owner can make.
var providers = strings.Fields(`api.anthropic.com api.openai.com eu.api.openai.com us.api.openai.com
	generativelanguage.googleapis.com aiplatform.googleapis.com oauth2.googleapis.com
	api.mistral.ai api.groq.com api.deepseek.com api.x.ai api.cohere.com api.cohere.ai api.perplexity.ai api.cerebras.ai api.sambanova.ai
	api.together.xyz api.together.ai api.fireworks.ai api.moonshot.ai api.z.ai dashscope.aliyuncs.com dashscope-intl.aliyuncs.com
	integrate.api.nvidia.com openrouter.ai router.huggingface.co ai-gateway.vercel.sh llm.api.browser-use.com`)

var (
	// Only a region's name fits: anybody can get bedrock-runtime.s3.amazonaws.com, as a bucket.
	regionalProvider = regexp.MustCompile(`^(bedrock-runtime\.[a-z]{2}(-gov)?-[a-z]+-\d\.amazonaws\.com|[a-z]+-[a-z]+\d{1,2}-aiplatform\.googleapis\.com)$`)

	// A bare BASE_URL is left out: it usually names the site that the agent works on.
	baseURLVariable = regexp.MustCompile(`^((ANTHROPIC(_BEDROCK|_VERTEX|_FOUNDRY)?|(AZURE_)?OPENAI|AZURE(_AI|_INFERENCE)?|(GOOGLE_)?GEMINI|GOOGLE_VERTEX|` +
		`MISTRAL|GROQ|DEEPSEEK|XAI|CO|COHERE|CEREBRAS|TOGETHER|FIREWORKS|OPENROUTER|OLLAMA|(HOSTED_)?VLLM|LM_?STUDIO|LITELLM(_PROXY)?|LLM)` +
		`_(BASE_URL|API_BASE|API_BASE_URL|API_URL|ENDPOINT)|OLLAMA_HOST|AWS_ENDPOINT_URL_BEDROCK_RUNTIME|BROWSER_USE_LLM_URL)$`)
)

func isProvider(name string) bool {
	return slices.Contains(providers, name) || regionalProvider.MatchString(name)
}

// Model is where a base-URL variable sends the agent.
type Model struct {
	Endpoint
	TLS bool // to a host name
}

// Models reads the usual base-URL variables from an environment. It skips a value that is no address, on which the agent fails by itself.
func Models(environ []string) (found []Model) {
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		if !baseURLVariable.MatchString(name) {
			continue
		}
		ports := map[string]string{"https": "443", "http": "80"}
		if value = strings.Trim(value, " \t\r\n\"'"); name == "OLLAMA_HOST" && value != "" && !strings.Contains(value, "://") {
			value, ports["http"] = "http://"+value, "11434"
		}
		u, err := url.Parse(value)
		if err != nil || ports[u.Scheme] == "" {
			continue
		}
		port, _ := strconv.Atoi(cmp.Or(u.Port(), ports[u.Scheme])) // ParseEndpoint refuses 0.
		e, err := ParseEndpoint(Endpoint{cmp.Or(u.Hostname(), localhost), port}.String())
		m := Model{e, u.Scheme == "https" && e.Host != localhost && !isAddress(e.Host)}
		known := m.TLS && e.Port == httpsPort && isProvider(e.Host)
		if err == nil && !known && !slices.Contains(found, m) {
			found = append(found, m)
		}
	}
	return found
}

// admitModels leaves to the gate a host that is declared for the browser by its own name.
func (p *Policy) admitModels(models []Model) error {
	a := &p.Agent
	for _, m := range models {
		switch {
		case a.HostsSet || p.reachesOrigin(m.Endpoint) || p.hosts.rights[m.Host] != nil && !(site{name: m.Host}).literal():
		case m.TLS:
			a.Hosts, a.models = append(a.Hosts, site{name: m.Host, port: m.Port}.String()), append(a.models, m.Host)
		default:
			a.models = append(a.models, m.Host)
			if err := a.admitEndpoint(m.Endpoint); err != nil {
				return err
			}
		}
	}
	return nil
}

// IsModel reports whether a base-URL variable names a host. It may then have a private address, as a company's gateway does.
func (p *Policy) IsModel(host string) bool { return slices.Contains(p.Agent.models, host) }

// Gated reports whether the agent's own requests to a host go through the network gate.
// A wildcard for the browser does not take in the model's host, or each call would be a write.
func (p *Policy) Gated(host string) bool {
	name, _ := hostName(host) // Declares is then false.
	model := p.IsModel(name) || !p.Agent.HostsSet && isProvider(name)
	return p.Declares(name) && (!model || p.hosts.rights[name] != nil)
}
