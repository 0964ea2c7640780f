package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"sallyport/policy"
)

// policyTemplate is a text that takes the same values as starterPolicy, and the hosts to use if none is given.
// None sets limits.memory, cpus or pids, which would stop the start where cgroups cannot be had.
type policyTemplate struct {
	text        string
	placeholder policy.Overrides
}

var policyTemplates = map[string]policyTemplate{
	"research":   {researchPolicy, policy.Overrides{Read: []string{placeholderHost}}},
	"form-draft": {formDraftPolicy, policy.Overrides{Write: []string{"forms.example.com"}}},
	"purchase":   {purchasePolicy, policy.Overrides{Write: []string{"shop.example.com"}}},
}

func templateNames() []string { return slices.Sorted(maps.Keys(policyTemplates)) }

func chooseTemplate(name string, hosts policy.Overrides) (policyTemplate, error) {
	if name == "" {
		return policyTemplate{starterPolicy, policy.Overrides{Read: []string{placeholderHost}}}, nil
	}
	chosen, known := policyTemplates[name]
	switch writes := len(chosen.placeholder.Write) > 0; {
	case !known:
		return chosen, fmt.Errorf("there is no template %q; use one of %s", name, strings.Join(templateNames(), ", "))
	case !writes && len(hosts.Write) > 0:
		return chosen, fmt.Errorf("the template %s writes nowhere; give the host with --read, or choose another template", name)
	case writes && len(hosts.Write) == 0 && len(hosts.Read)+len(hosts.Assets) > 0:
		return chosen, fmt.Errorf("the template %s needs the site that it writes to; add --write HOST", name)
	}
	return chosen, nil
}

const researchPolicy = `# Research: the agent reads these hosts and writes nowhere. Nobody is asked anything.
version: 1
name: %[1]q

hosts:
  # GET, HEAD and OPTIONS only.
  read: [%[2]s]
  # Scripts, styles, images and fonts; never opened as a page.
  assets: [%[4]s]

commits: {mode: refuse}

# A search that is sent as a POST needs an entry here.
#queries:
#  - {host: %[5]q, path: /search}
#  - {host: %[5]q, path: /graphql, graphql: true}

# Refused unless listed.
#allow: {downloads: [%[5]q]}
`

const formDraftPolicy = `# Form draft: the agent fills in a form and saves a draft. A person submits it later.
# Afterwards, see what was filled in: sallyport report last
version: 1
name: %[1]q

hosts:
  # GET, HEAD and OPTIONS only.
  read: [%[2]s]
  # The form's site.
  write: [%[3]s]
  # Scripts, styles, images and fonts; never opened as a page.
  assets: [%[4]s]

commits:
  # Every commit and write is refused, unless a rule allows it.
  mode: refuse
  # true lets Next pass, with what it sends, on a step that the page marks as not final.
  pass_steps: false

actions:
  # Put in your site's own button and path. "sallyport learn" finds the path after one run.
  - name: save_draft
    verdict: allow
    press: {host: %[5]q, role: button, name: [Save draft, Save as draft]}
    request: {host: %[5]q, method: [POST, PUT, PATCH], path: /api/drafts/*}

# Folders that attachments may come from.
#allow: {uploads: [attachments]}
`

const purchasePolicy = `# Purchase: the agent shops, and a person approves the order.
# Put in your shop's own buttons, paths and selectors. Until they match, each write is a question.
version: 1
name: %[1]q

hosts:
  # GET, HEAD and OPTIONS only.
  read: [%[2]s]
  # The shop, and its payment provider if it has one.
  write: [%[3]s]
  # Scripts, styles, images and fonts; never opened as a page.
  assets: [%[4]s]

commits: {mode: ask}

actions:
  - name: add_to_cart
    verdict: allow
    request: {host: %[5]q, method: POST, path: /cart/add}
  - name: place_order
    verdict: ask
    press: {host: %[5]q, name: [Place order, Buy now, Pay now], require: valid}
    # The question shows these, and a change to one voids the approval.
    facts: {total: "#total", address: "#shipping-address"}
  - name: no_account_changes
    verdict: deny
    request: {host: %[5]q, path: /account/**}

# A sign-in that the agent never sees. Store it with "sallyport secret".
#credentials: [{secret: shop, host: %[5]q}]
`
