package policy

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"sallyport/internal/gate/payload"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/vektah/gqlparser/v2/ast"
)

// operationParams are the URL parameters by which servers choose what to run,
// in lower case and without "_".
var operationParams = []string{
	"query", "mutation", "extensions", "operations", "id", "docid", "documentid", "queryid",
	"queryhash", "operationid", "hash", "sha256hash", "persistedquery",
}

// Some servers read a body as JSON or as a document whatever its type, and neither can begin as a form does.
var plainForm = regexp.MustCompile(`^[\w.%-]+=`)

// graphQLCall is one GraphQL request. Any other key could name a stored operation.
type graphQLCall struct {
	Query         string                    `json:"query"`
	OperationName string                    `json:"operationName"`
	Variables     jsontext.Value            `json:"variables"`
	Extensions    map[string]jsontext.Value `json:"extensions"`

	onSocket bool
}

// graphQLAddressReads judges a GET. Without parameters it runs nothing.
func graphQLAddressReads(rawQuery string) bool {
	return rawQuery == "" || graphQLParamsRead(rawQuery)
}

// graphQLReads is true for a request or message that provably runs no mutation.
func graphQLReads(r Request) bool {
	switch r.Method {
	case payload.Message:
		return graphQLMessageReads(r.Body)
	case http.MethodPost, "QUERY":
		return graphQLPostReads(r)
	}
	return graphQLAddressReads(r.URL.RawQuery)
}

// graphQLMessageReads knows the messages of graphql-ws and of the protocol before it.
func graphQLMessageReads(body []byte) bool {
	var message struct {
		ID      jsontext.Value `json:"id"`
		Type    string         `json:"type"`
		Payload jsontext.Value `json:"payload"`
	}
	if json.Unmarshal(body, &message, json.RejectUnknownMembers(true)) != nil {
		return false
	}
	switch message.Type {
	case "connection_init", "connection_terminate", "ping", "pong", "complete", "stop":
		return true
	case "subscribe", "start":
		call := graphQLCall{onSocket: true}
		return json.Unmarshal(message.Payload, &call, json.RejectUnknownMembers(true)) == nil && call.reads()
	}
	return false
}

func graphQLPostReads(r Request) bool {
	// Some servers prefer the URL's parameters to the body.
	for name := range payload.LooseFields(r.URL.RawQuery) {
		if choosesOperation(name) {
			return false
		}
	}
	mediaType, readable := bodyType(r)
	if !readable {
		return false
	}
	switch mediaType {
	case "application/json", "application/graphql+json":
		return graphQLJSONReads(r.Body)
	case "application/graphql":
		return graphQLCall{Query: string(r.Body)}.reads()
	case formType:
		return plainForm.Match(r.Body) && graphQLParamsRead(string(r.Body))
	default:
		return false
	}
}

func choosesOperation(param string) bool {
	name, _, _ := strings.Cut(strings.Trim(strings.ToLower(param), " []"), "[")
	name, _, _ = strings.Cut(name, "\x00")
	return slices.Contains(operationParams, strings.NewReplacer("_", "", ".", "").Replace(name))
}

// graphQLJSONReads relies on the decoder to refuse repeated keys, keys in
// another case, invalid UTF-8 and trailing data.
func graphQLJSONReads(body []byte) bool {
	if !bytes.HasPrefix(bytes.TrimSpace(body), []byte("[")) {
		var call graphQLCall
		return json.Unmarshal(body, &call, json.RejectUnknownMembers(true)) == nil && call.reads()
	}
	var batch []graphQLCall
	return json.Unmarshal(body, &batch, json.RejectUnknownMembers(true)) == nil && len(batch) > 0 &&
		!slices.ContainsFunc(batch, func(call graphQLCall) bool { return !call.reads() })
}

func graphQLParamsRead(encoded string) bool {
	params, err := url.ParseQuery(encoded)
	if err != nil {
		return false
	}
	for name, values := range params {
		if len(values) > 1 || name != "query" && name != "extensions" && choosesOperation(name) {
			return false
		}
	}
	call := graphQLCall{Query: params.Get("query"), OperationName: params.Get("operationName")}
	if extensions := params.Get("extensions"); extensions != "" && json.Unmarshal([]byte(extensions), &call.Extensions) != nil {
		return false
	}
	return call.reads()
}

// reads holds when the document has queries and nothing else. An operationName
// cannot excuse a mutation beside them, since not every server honours it.
func (call graphQLCall) reads() bool {
	document, err := payload.ParseGraphQL(call.Query)
	if err != nil {
		return false
	}
	if slices.ContainsFunc(document.Operations, func(op *ast.OperationDefinition) bool {
		return op.Operation != ast.Query && (op.Operation != ast.Subscription || !call.onSocket)
	}) {
		return false
	}
	if call.OperationName != "" && document.Operations.ForName(call.OperationName) == nil {
		return false
	}
	for name, value := range call.Extensions {
		if choosesOperation(name) && (name != "persistedQuery" || !call.hashesTo(value)) {
			return false
		}
	}
	return true
}

// hashesTo reports whether a persisted query is the very text that came with it.
func (call graphQLCall) hashesTo(persistedQuery jsontext.Value) bool {
	var persisted struct {
		Version int    `json:"version"`
		Hash    string `json:"sha256Hash"`
	}
	sum := sha256.Sum256([]byte(call.Query))
	return json.Unmarshal(persistedQuery, &persisted, json.RejectUnknownMembers(true)) == nil &&
		persisted.Hash == hex.EncodeToString(sum[:])
}
