package payload

import (
	"encoding/binary"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
)

func message(address, body string) sent {
	return sent{method: Message, address: address, kind: "text/plain", body: body}
}

func kernelMessage(kind, content string) sent {
	parts := []string{"shell", `{"msg_id":"1","msg_type":"` + kind + `"}`, "{}", "{}", content}
	head, at := binary.LittleEndian.AppendUint64(nil, 6), uint64(56)
	for _, part := range parts {
		head, at = binary.LittleEndian.AppendUint64(head, at), at+uint64(len(part))
	}
	s := message("", string(binary.LittleEndian.AppendUint64(head, at))+strings.Join(parts, ""))
	s.header = "Sec-Websocket-Protocol: " + jupyterProtocol
	return s
}

func graphQL(document string) sent {
	return js(fmt.Sprintf(`{"query":%q,"variables":{"n":1}}`, document))
}

func with(header string, s sent) sent {
	s.header = header
	return s
}

// admitted is true if the patterns of one request admit every operation of another.
func admitted(first, next sent) bool {
	seen := first.decode()
	patterns := seen.Patterns(func(value string) bool { return value == "typed" })
	return !slices.ContainsFunc(next.decode().Operations, func(o Operation) bool {
		for i, pattern := range patterns {
			if seen.Operations[i].Path == o.Path && pattern.Admits(o) {
				return false
			}
		}
		return true
	})
}

func TestAPatternAdmitsItsOperationAndNoOther(t *testing.T) {
	const socketIO = "/socket.io/?EIO=4"
	for name, c := range map[string]struct {
		first        sent
		same, others []sent
	}{
		"GraphQL": {
			graphQL(`mutation A { save(n: $n) { id } }`),
			[]sent{graphQL(`mutation B { x: save(n: 2) { name } }`), graphQL(`mutation { ...F } fragment F on Mutation { save }`),
				js(`[{"query":"mutation{save}"},{"query":"mutation C{save}","operationName":"C"}]`)},
			[]sent{graphQL(`mutation A { pay }`), graphQL(`mutation A { save: pay }`), graphQL(`mutation A { save pay }`), graphQL(`query { save }`),
				graphQL(`mutation A { save ...F } fragment F on Mutation { pay }`), graphQL(`mutation A { save } mutation B { pay }`),
				graphQL("mutation { save #\u2028 pay\n }"), js(`[{"query":"mutation{save}"},{"query":"mutation{pay}"}]`),
				js(`{"query":"mutation{save}","query":"mutation{pay}"}`), js(`{"query":"mutation{save}","documentId":"7"}`),
				js(`{"query":"mutation{save}","extensions":{"persistedQuery":{"sha256Hash":"ab"}}}`),
				{address: "?query=mutation%7Bpay%7D", kind: asJSON, body: `{"query":"mutation{save}"}`}},
		},
		"a persisted query": {
			js(`{"variables":{},"extensions":{"persistedQuery":{"version":1,"sha256Hash":"ab"}}}`),
			[]sent{js(`{"operationName":"X","variables":{"a":1},"extensions":{"persistedQuery":{"version":1,"sha256Hash":"ab"}}}`)},
			[]sent{js(`{"extensions":{"persistedQuery":{"version":1,"sha256Hash":"cd"}}}`)},
		},
		"Relay": {js(`{"id":"17","variables":{}}`), []sent{js(`{"id":"17","variables":{"a":1}}`)}, []sent{js(`{"id":"18","variables":{}}`)}},
		"JSON-RPC": {
			js(`{"jsonrpc":"2.0","id":1,"method":"list","params":[1]}`),
			[]sent{js(`[{"jsonrpc":"2.0","id":2,"method":"list","params":{"a":2}},{"jsonrpc":"2.0","id":3,"method":"list"}]`)},
			[]sent{js(`[{"jsonrpc":"2.0","id":2,"method":"list"},{"jsonrpc":"2.0","id":3,"method":"drop"}]`)},
		},
		"tRPC": {
			sent{address: "/trpc/list?batch=1", kind: asJSON, body: `{"0":{"n":1}}`},
			[]sent{{address: "/trpc/list,list?batch=1", kind: asJSON, body: `{"0":{"n":2}}`}},
			[]sent{{address: "/trpc/list,drop?batch=1", kind: asJSON, body: `{"0":{}}`}, {address: "/trpc/list%2Cdrop?batch=1", kind: asJSON, body: `{"0":{}}`}},
		},
		"Next.js": {
			with("Next-Action: 60ab", js(`[1]`)), []sent{with("next_action: 60ab", js(`[2]`))},
			[]sent{with("Next-Action: 60ac", js(`[1]`)), js(`[1]`)},
		},
		"SOAP": {
			sent{kind: "text/xml", header: "SOAPAction: List", body: "<a/>"}, []sent{{kind: "text/xml", header: "SOAPAction: List", body: "<b/>"}},
			[]sent{{kind: "text/xml", header: "SOAPAction: Drop", body: "<a/>"}},
		},
		"XML": {sent{kind: "text/xml", body: "<list/>"}, nil, []sent{{kind: "text/xml", body: "<drop/>"}}},
		"a form": {
			sent{body: "action=heartbeat&_nonce=ab&data[a]=1"}, []sent{{body: "action=heartbeat&_nonce=cd&data[b][]=x"}, {body: "action=heartbeat"}},
			[]sent{{body: "action=delete"}, {body: "_nonce=ab"}, {body: "action=heartbeat&action=delete"}, {body: "action=heartbeat&Action[]=delete"},
				{address: "?action=delete", body: "action=heartbeat"}, {body: "action=heartbeat&delete=1"}, {body: "action=heartbeat&data[op]=drop"},
				{body: "action=heartbeat&_method=DELETE"}, {body: "action=heartbeat&data=1;action=delete"},
				with("X-Amz-Target: Drop", sent{body: "action=heartbeat"}), with("Content-Encoding: br", sent{body: "action=heartbeat"})},
		},
		"a button's name": {sent{body: "do[preview]=1&text=a"}, []sent{{body: "do[preview]=1&text=b"}}, []sent{{body: "do[save]=1&text=a"}}},
		"Gradio": {
			js(`{"data":["g"],"fn_index":4,"session_hash":"efp"}`), []sent{js(`{"data":["gr",2],"fn_index":4,"session_hash":"xyz"}`)},
			[]sent{js(`{"data":["g"],"fn_index":1,"session_hash":"efp"}`)},
		},
		"a word under any name": {js(`{"was":"list","wer":"typed"}`), []sent{js(`{"was":"list","wer":"other"}`)}, []sent{js(`{"was":"drop","wer":"typed"}`)}},
		"a button's words":      {sent{body: "commit=Save+draft&b=Aper%C3%A7u"}, nil, []sent{{body: "commit=Publish&b=Aper%C3%A7u"}, {body: "commit=Save+draft&b=Publier"}}},
		"a switch":              {js(`{"dryRun":true,"n":1}`), []sent{js(`{"dryRun":true,"n":2}`)}, []sent{js(`{"dryRun":false,"n":1}`)}},
		"Livewire": {
			js(`{"components":[{"calls":[{"method":"search","params":["a"]}]}]}`), []sent{js(`{"components":[{"calls":[{"method":"search","params":["b"]}]}]}`)},
			[]sent{js(`{"components":[{"calls":[{"method":"deleteAccount"}]}]}`)},
		},
		"requests in a batch": {js(`{"requests":[{"method":"POST","path":"/autosaves"}]}`), nil, []sent{js(`{"requests":[{"method":"POST","path":"/users"}]}`)}},
		"GWT":                 {sent{kind: "text/x-gwt-rpc", body: "7|list"}, nil, []sent{{kind: "text/x-gwt-rpc", body: "7|drop"}}},
		"protobuf":            {sent{kind: "application/x-protobuf", body: "\x00a"}, nil, []sent{{kind: "application/x-protobuf", body: "\x00b"}}},
		"JSON in a value":     {sent{body: `data={"action":"list","n":1}`}, []sent{{body: `data={"action":"list","n":2}`}}, []sent{{body: `data={"action":"drop"}`}}},
		"a cache buster":      {sent{address: "?17"}, []sent{{address: "?18"}}, []sent{{address: "?drop"}}},
		"a file":              {sent{kind: "image/png", body: "\x00a"}, []sent{{kind: "image/png", body: "\x00b"}}, []sent{{kind: asJSON, body: "\x00b"}}},
		"Socket.IO": {
			message(socketIO, `421["typing2",{"n":1}]`), []sent{message(socketIO, `4217["typing2",{"n":2}]`)},
			[]sent{message(socketIO, `42["drop",{"n":1}]`), message(socketIO, `42/admin,["typing2",{"n":1}]`)},
		},
		"Jupyter": {
			kernelMessage("complete_request", `{"code":"a"}`), []sent{kernelMessage("complete_request", `{"code":"b"}`)},
			[]sent{kernelMessage("execute_request", `{"code":"a"}`)},
		},
		"a message of text":  {message("", "ping"), nil, []sent{message("", "drop")}},
		"a message of bytes": {message("", "\x00ping"), nil, []sent{message("", "\x00drop"), message("", "")}},
	} {
		for _, next := range append(c.same, c.first) {
			if !admitted(c.first, next) {
				t.Errorf("%s: %q is another operation, by %+v", name, next, c.first.decode().Patterns(nil))
			}
		}
		for _, next := range c.others {
			if admitted(c.first, next) {
				t.Errorf("%s: %q is admitted by %+v", name, next, c.first.decode().Patterns(nil))
			}
		}
	}
}

func TestAPatternSpellsOutNoWholeBody(t *testing.T) {
	for _, s := range []sent{
		{address: "?access_token=SECRET", kind: asJSON, body: "\x00"}, {kind: "text/xml", body: "<password>SECRET</password>"}, message("", "AUTH SECRET"),
	} {
		if got := fmt.Sprint(s.decode().Patterns(nil)); strings.Contains(got, "SECRET") || !admitted(s, s) {
			t.Errorf("%q has the pattern %s", s, got)
		}
	}
	form := sent{body: "action=save&answer=Fluffy"}.decode()
	if p := form.Patterns(nil)[0].HidingGuesses(); strings.Contains(p.Picks(), "Fluffy") || p.Fields["action"][0] != "save" || !p.Admits(form.Operations[0]) {
		t.Errorf("with its guesses hidden: %+v", p)
	}
}

func TestABodyThatCannotBeDecodedGivesItsText(t *testing.T) {
	p := message("", "\x12\x05Train\x00\x01a\xff\x04Zoë!").decode()
	if !p.Partial || p.Text != "Train\nZoë!" {
		t.Errorf("partial %v, text %q", p.Partial, p.Text)
	}
}

func TestMarkedAddresses(t *testing.T) {
	for want, addresses := range map[bool]string{
		true: `/wp-admin/post.php?post=5&action=trash&_wpnonce=ab /?sectok=1 /a?csrf_token=1 /a?_token=1 /mod.php?sesskey=1 /a?aktion=l%C3%B6schen
			/items/7/delete/ /delete/7 /deleteUser.php?id=7 /?delete=7 /a?x=1;do=bulk-delete /graphql?query=mutation{a}
			/users/john.doe?action=delete /admin.xhtml?csrf=1`,
		false: `/ /?q=delete /docs/api/delete /edit.php?post_status=trash /edit.php?trashed=1&ids=5 /post.php?action=edit /a?csrf= /?type=delete /help?topic=cancel
			/files/report.pdf?nonce=1 /f?nonce=1&X-Amz-Signature=2 /authorize?client_id=1&response_type=code&nonce=2 /?token=1 /2026/cancel-culture`,
	} {
		for address := range strings.FieldsSeq(addresses) {
			u, err := url.Parse(address)
			if err != nil {
				t.Fatal(err)
			}
			if got := Marked(u); (got != "") != want {
				t.Errorf("%s: %q", address, got)
			}
		}
	}
}
