package policy

import "testing"

func TestMergeKeysReadAsIfWrittenOut(t *testing.T) {
	merged := mustParse(t, head+`
<<: {commits: {mode: refuse}, name: other}
hosts: {write: [&app app.test]}
queries:
  - &search {host: *app, path: /search, method: POST}
  - {<<: *search, path: /find}
actions:
  - &draft
    name: draft
    verdict: &verdict allow
    press: &button {role: button, name: &save Save}
    request: &post {method: PUT, path: /drafts/*, fields: &pins {op: *save, {literal: "a*"}: b}}
  - &send
    name: send
    <<: *draft
    press: {<<: *button, name: Send}
    request:
      <<: [{path: /send}, *search, *post]
      fields: {<<: *pins, {literal: "a*"}: c}
  - {<<: *send, name: pay, verdict: ask, request: {path: /pay}}
  - {name: last, verdict: *verdict, press: {<<: *button, path: /last}}
`)
	written := mustParse(t, head+`
commits: {mode: refuse}
hosts: {write: [app.test]}
queries: [{host: app.test, path: /search, method: POST}, {host: app.test, path: /find, method: POST}]
actions:
  - {name: draft, verdict: allow, press: {role: button, name: Save}, request: {method: PUT, path: /drafts/*, fields: {op: Save, {literal: "a*"}: b}}}
  - {name: send, verdict: allow, press: {role: button, name: Send}, request: {host: app.test, method: POST, path: /send, fields: {op: Save, {literal: "a*"}: c}}}
  - {name: pay, verdict: ask, press: {role: button, name: Send}, request: {path: /pay}}
  - {name: last, verdict: allow, press: {role: button, name: Save, path: /last}}
`)
	equal(t, merged.Name, written.Name)
	equal(t, merged.Commits, written.Commits)
	equal(t, merged.Actions, written.Actions)
	expect(t, merged, "allow", "POST https://app.test/find")
}
