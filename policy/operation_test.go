package policy

import (
	"strings"
	"testing"
)

const (
	asJSON   = "|Content-Type: application/json|>"
	sockets  = "allow: {websockets: [app.test, docs.test]}\n"
	upgraded = "|Upgrade: websocket"
)

func multipartOf(name, value string) string {
	return "|Content-Type: multipart/form-data; boundary=b|>--b\r\nContent-Disposition: form-data; name=\"" + name + "\"\r\n\r\n" + value + "\r\n--b--\r\n"
}

func TestAnOverrideIsFoundInEveryEncoding(t *testing.T) {
	p := mustParse(t, twoHosts+"actions: [{name: r, verdict: allow, request: {method: POST, path: /a}}]")
	const post = "POST https://app.test/a"
	expect(t, p, "allow write r", post+multipartOf("note", "_method"), post+asJSON+`{"payment_method":"card","a":{"_method":"x"}}`,
		post+"|Content-Type: image/png|>_method=DELETE", post+asJSON+"["+strings.Repeat("1,", 30_000)+"1]")
	expect(t, p, askedWrite, post+multipartOf("_method", "DELETE"), post+asJSON+`{"_method":"DELETE"}`, post+asJSON+`{"\u005fmethod":"DELETE"}`,
		post+`|Content-Type: text/plain|>{"_method":"DELETE"}`, post+asJSON+`{"a":[`+strings.Repeat("1,", 30_000)+`1],"_method":"DELETE"}`,
		post+"|Content-Encoding: br"+asJSON+"{}", post+"|Content-Type: application/json; charset=utf-16|>{}")
}

func TestQueryAndPropfindRead(t *testing.T) {
	p := mustParse(t, fullText(t))
	expect(t, p, "allow", "QUERY https://docs.test/a"+asJSON+"{}", "PROPFIND https://docs.test/dav/", "QUERY https://docs.test/graphql"+asJSON+`{"query":"{a}"}`)
	expect(t, p, refusedWrite, "PROPPATCH https://docs.test/dav/", "QUERY https://docs.test/graphql"+asJSON+`{"query":"mutation{a}"}`)
}

func TestRulesAndQueriesMatchOperations(t *testing.T) {
	p := mustParse(t, twoHosts+sockets+`
queries:
  - {host: docs.test, path: /ajax, fields: {action: [list, search]}}
  - {host: docs.test, path: /live, method: MESSAGE, graphql: true}
  - {host: app.test, path: /graphql, graphql: [query posts]}
actions:
  - {name: save, verdict: allow, request: {path: /graphql, graphql: [mutation save]}}
  - {name: drop, verdict: deny, request: {path: /graphql, graphql: mutation drop}}
  - {name: list, verdict: allow, request: {path: /, headers: {next-action: 60ab}}}
  - {name: ajax, verdict: allow, request: {path: /ajax}}
  - {name: purge, verdict: ask, request: {path: /ajax, fields: {action: purge}}}
  - {name: trpc, verdict: allow, request: {path: /trpc/save}}
  - {name: pay, verdict: deny, request: {path: /trpc/pay}}
  - {name: typing, verdict: allow, request: {method: MESSAGE, path: /live, fields: {type: typing}}}
`)
	const graphQL, docs, app = "POST https://app.test/graphql" + asJSON, " https://docs.test", " https://app.test"
	expect(t, p, "allow", "POST"+docs+"/ajax"+asForm+"|>action=list&page=2", "POST"+docs+"/ajax?action=search", graphQL+`{"query":"{posts}"}`,
		"MESSAGE"+docs+`/live|>{"type":"subscribe","id":"1","payload":{"query":"subscription{a}"}}`, "MESSAGE"+docs+`/live|>{"type":"connection_init"}`)
	expect(t, p, refusedWrite, "POST"+docs+"/ajax"+asForm+"|>action=drop", "POST"+docs+"/ajax?action=drop"+asForm+"|>action=list", "POST"+docs+"/ajax",
		"MESSAGE"+docs+`/live|>{"type":"subscribe","payload":{"query":"mutation{a}"}}`, "MESSAGE"+docs+`/ajax|>{"action":"list"}`)
	expect(t, p, "allow write save", graphQL+`{"query":"mutation Drop{save}"}`, graphQL+`[{"query":"{posts}"},{"query":"mutation{save}"}]`)
	expect(t, p, "refuse denied_action write drop", graphQL+`[{"query":"mutation{save}"},{"query":"mutation{save:drop}"}]`,
		"POST"+app+"/graphql|Content-Encoding: br"+asJSON+"x")
	expect(t, p, "allow write list", "POST"+app+"/|Next-Action: 60ab")
	expect(t, p, "allow write ajax", "POST"+app+"/ajax"+asForm+"|>action=save")
	expect(t, p, askedWrite+" purge", "POST"+app+"/ajax"+asForm+"|>action=save&Action[]=PURGE", "POST"+app+"/ajax"+multipartOf("action", "purge"))
	expect(t, p, askedWrite+" purge", "POST"+app+"/ajax|Content-Type: application/msgpack|>\x01purge", "POST"+app+"/ajax|Content-Type: text/xml|><action>purge</action>",
		"POST"+app+"/ajax|Content-Type: application/octet-stream|>\x01purge")
	expect(t, p, "allow write ajax", "POST"+app+"/ajax|Content-Type: image/png|>\x01purge", "POST"+app+"/ajax|Content-Type: text/xml|><action>save</action>")
	expect(t, p, askedWrite, graphQL+`{"query":"mutation{save}","documentId":"7"}`, "POST"+app+"/graphql?doc_id=7"+asJSON+`{"query":"mutation{save}"}`)
	expect(t, p, "allow write save", graphQL+`{"query":"mutation{save}","variables":{"documentId":"7"}}`)
	expect(t, p, "allow write trpc", "POST"+app+"/trpc/save,save?batch=1")
	expect(t, p, "refuse denied_action write pay", "POST"+app+"/trpc/save,pay?batch=1")
	expect(t, p, "allow write typing", "MESSAGE"+app+`/live|>{"type":"typing"}`)
	expect(t, p, askedWrite, graphQL+`{"query":"mutation{save pay}"}`, "POST"+app+"/|Next-Action: 60ac", "POST"+app+"/",
		"POST"+app+"/trpc/save,send?batch=1", "MESSAGE"+app+`/live|>{"type":"send"}`, "POST"+app+"/live"+asJSON+`{"type":"typing"}`)
}

func TestOnlyARuleForEveryMessageLeavesASocketUnjudged(t *testing.T) {
	p := mustParse(t, twoHosts+sockets+`actions:
  - {name: a, verdict: allow, request: {method: MESSAGE, path: /whole/*}}
  - {name: b, verdict: deny, request: {path: /whole/but, fields: {type: drop}}}
  - {name: c, verdict: allow, request: {method: MESSAGE, path: /some, fields: {type: typing}}}`)
	readOnly, err := Build(p, Overrides{ReadOnly: true})
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]bool{"/whole/1": true, "/whole/but": false, "/some": false, "/other": false} {
		r := request("GET https://app.test" + path + upgraded)
		if d, strict := p.JudgeRequest(r), readOnly.JudgeRequest(r); d.Verdict != Allow || d.Unjudged != want || strict.Verdict != Allow || strict.Unjudged {
			t.Errorf("%s: %+v, and read-only %+v", path, d, strict)
		}
	}
	expect(t, readOnly, "refuse dry_run write", "MESSAGE https://app.test/whole/1|>x")
}

func TestAMarkedGETIsAWrite(t *testing.T) {
	p := mustParse(t, twoHosts+sockets+`queries: [{host: app.test, path: /list, fields: {action: "-1"}}]`)
	const trash = "GET https://app.test/list?action=trash&_wpnonce=1"
	expect(t, p, askedWrite, trash, trash+"|Sec-Fetch-Dest: document", "GET https://docs.test/a?sectok=1")
	expect(t, p, "allow", trash+"|Sec-Fetch-Dest: script", trash+upgraded, "GET https://app.test/list?action=-1&_wpnonce=1", "OPTIONS https://app.test/a?csrf=1")
	readOnly, err := Build(p, Overrides{ReadOnly: true})
	if err != nil {
		t.Fatal(err)
	}
	expect(t, readOnly, "refuse dry_run write", trash)
}

func TestASuggestedLineAdmitsThatOperationAndNoOther(t *testing.T) {
	for first, other := range map[string]string{
		"POST https://app.test/q" + asJSON + `{"data":["a"],"fn_index":4}`:               "POST https://app.test/q" + asJSON + `{"data":["a"],"fn_index":1}`,
		"POST https://app.test/q" + asJSON + `[{"query":"mutation{a}"},{"query":"{b}"}]`: "POST https://app.test/q" + asJSON + `{"query":"mutation{b}"}`,
		"POST https://app.test/|Next-Action: 007|>[]":                                    "POST https://app.test/|Next-Action: 7|>[]",
		"POST https://app.test/q" + multipartOf("_method", "PUT"):                        "POST https://app.test/q" + multipartOf("a", "PUT"),
		"POST https://app.test/q" + asForm + "|>op=%00%22%0A&%22a%3A=1&do=":              "POST https://app.test/q" + asForm + "|>op=&do=",
		"GET https://docs.test/q?s=a&_wpnonce=1&action=-1":                               "GET https://docs.test/q?s=a&_wpnonce=1&action=trash",
		"MESSAGE https://app.test/q|>\x00load":                                           "MESSAGE https://app.test/q|>\x00drop",
	} {
		base := twoHosts + sockets
		p := mustParse(t, base+mustParse(t, base).JudgeRequest(request(first)).Fix)
		expect(t, p, "allow write my_rule", first)
		expect(t, p, askedWrite, other)
	}
	equal(t, mustParse(t, twoHosts).JudgeRequest(request("POST https://app.test/a/../odd")).Fix, noRuleFits)
}
