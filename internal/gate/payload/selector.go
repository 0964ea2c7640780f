package payload

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"sallyport/internal/gate/dom"
)

var (
	// selectorWords end the name of a field that picks the function.
	selectorWords = strings.Fields(`action act op operation cmd command do type method fn func function event task call route
		intent verb mode procedure rpc handler endpoint topic aktion accion acao azione akcja`)
	selectorNames = append(strings.Fields(`fnindex apiname operationname methodname eventname actionname actionid eventtarget packet`), documentNames...)
	// documentNames pick a stored GraphQL document.
	documentNames = strings.Fields(`docid documentid queryid queryhash operationid`)
	// callWords pick the function one level deeper too, as in a list of calls within a list of components.
	callWords = strings.Fields(`action method op operation cmd command fn function procedure`)

	// dataWords end the name of a field that holds data, even if its value is a single word.
	dataWords = strings.Fields(`id ids key hash session sid token name title text q s query search term keyword filter value content body
		comment note message subject description path file filename url href referer referrer redirect user username login email
		locale lang language tz timezone theme`)
	// keyword is a few words in any script, such as a button has.
	keyword = regexp.MustCompile(`^[\pL_/][\pL\pM _./:&'’…!-]*\d{0,2}$`)
)

func lastWord(name string) string {
	if all := words(name); len(all) > 0 {
		return all[len(all)-1]
	}
	return ""
}

func namesFunction(segment string) bool {
	return slices.Contains(selectorWords, lastWord(segment)) || slices.Contains(selectorNames, FoldName(segment))
}

// picksFunction is true for a field that no pattern leaves free.
func (o Operation) picksFunction(e dom.Entry) bool {
	path := slices.DeleteFunc(segments(e.Name), isDigits)
	switch {
	case e.Name == WholeBody:
		return o.opaque || o.hasUnreadGraphQL()
	case strings.Contains(e.Name, "$ACTION_"): // React's, for a form that works without script
		return strings.HasSuffix(e.Name, ".id")
	case len(path) == 0:
		return false
	case strings.TrimPrefix(e.Name, QueryPrefix) == "id" && len(o.GraphQL) == 0: // Relay names a stored document so.
		return slices.ContainsFunc(o.fields, func(other dom.Entry) bool { return LastSegment(rootOf(other.Name)) == "variables" })
	case LastSegment(e.Name) == "query" && o.hasUnreadGraphQL(), len(path) == 3 && slices.Contains(callWords, path[2]):
		return true
	case len(path) == 2 && (path[1] == "path" || path[1] == "url"): // a request within a batch
		method := strings.TrimSuffix(e.Name, path[1]) + "method"
		return slices.ContainsFunc(o.fields, func(other dom.Entry) bool { return other.Name == method })
	}
	// A form's button may be named do[save].
	return len(path) <= 2 && namesFunction(path[len(path)-1]) || (o.form || strings.HasPrefix(e.Name, QueryPrefix)) && namesFunction(path[0])
}

// mayPickFunction is true for a few words at the top of a request that nobody typed. A site may pick the function by any name.
func (o Operation) mayPickFunction(e dom.Entry, message bool, typed func(string) bool) bool {
	if e.Name == WholeBody {
		call := strings.HasPrefix(strings.TrimSpace(e.Value), "<") || strings.Contains(o.header.Get("Content-Type"), "-rpc")
		return message || call && len(o.selectors) == 0
	}
	path := slices.DeleteFunc(segments(e.Name), isDigits)
	return len(path) <= 1 && !strings.HasSuffix(e.Name, "[]") && utf8.RuneCountInString(strings.TrimRight(e.Value, "0123456789")) < 48 && keyword.MatchString(e.Value) &&
		!slices.Contains([]string{"null", "on", "off"}, e.Value) &&
		!slices.Contains(dataWords, lastWord(e.Name)) && !IsSecret(e.Name) && !IsToken(e.Name) && (typed == nil || !typed(e.Value))
}

// picksDocument is true for a field that a server may follow in place of a GraphQL text.
func picksDocument(name string) bool {
	return slices.Contains(documentNames, FoldName(LastSegment(name))) && !strings.Contains(name, "variables.")
}

// rootOf is the top-level field that a name lies in.
func rootOf(name string) string {
	if at := strings.IndexAny(name[min(1, len(name)):], ".["); at >= 0 {
		return name[:at+1]
	}
	return name
}
