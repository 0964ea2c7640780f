package payload

import (
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	forgeryToken = regexp.MustCompile(`csrf|xsrf|antiforgery|nonce$|^(authenticitytoken|requestverificationtoken|sectok|sesskey|formtoken|formkey|atltoken|wpedittoken)$`)
	// orderWords are verbs that change something, in the spelling of addresses.
	orderWords = strings.Fields(`delete del remove trash untrash destroy purge erase approve unapprove reject publish unpublish activate deactivate
		enable disable cancel unsubscribe pay refund revoke restore ban unban
		loeschen löschen entfernen supprimer effacer eliminar borrar excluir apagar elimina cancella verwijder verwijderen usun usuń
		sil hapus udalit удалить 删除 削除 삭제`)
	fileExtension = regexp.MustCompile(`^\.(m?js|css|map|wasm|png|jpe?g|gif|webp|avif|svg|ico|woff2?|[ot]tf|eot|mp[34]|webm|og[gv]|wav|m3u8|ts|vtt|` +
		`pdf|zip|gz|tar|csv|txt|docx?|xlsx?|pptx?|od[stp]|ics|epub)$`)
	identifier = regexp.MustCompile(`^(\d+|[\da-fA-F-]{16,})$`)
)

// IsID is true for a segment of a path that is a number or a random identifier.
func IsID(segment string) bool { return identifier.MatchString(segment) }

// Marked says how an address shows that to fetch it changes something, or returns "".
// It goes by words, so it only ever adds a question.
func Marked(u *url.URL) string {
	extension := path.Ext(u.Path)
	if fileExtension.MatchString(strings.ToLower(extension)) {
		return ""
	}
	names, token, order := map[string]bool{}, false, false
	for raw, value := range LooseFields(u.RawQuery) {
		name := FoldName(raw)
		names[name] = true
		token = token || value != "" && (raw == "_token" || forgeryToken.MatchString(name))
		order = order || namesFunction(raw) && !slices.Contains([]string{"type", "topic", "event"}, lastWord(raw)) && givesOrder(value) || slices.Contains(orderWords, name) && IsID(value) && value != "0" ||
			name == "query" && strings.HasPrefix(strings.TrimSpace(value), "mutation") && strings.Contains(value, "{")
	}
	signedFile := names["xamzsignature"] || names["xgoogsignature"] || names["sig"] && names["se"] || names["signature"] && names["expires"]
	signIn := names["clientid"] && names["responsetype"] // OpenID Connect has a nonce of its own.
	switch {
	case order || pathGivesOrder(strings.TrimSuffix(u.Path, extension), names["id"]):
		return "an order in its address"
	case token && !signedFile && !signIn:
		return "an anti-forgery token"
	}
	return ""
}

// givesOrder is true for delete, deleteUser and bulk-delete.
func givesOrder(text string) bool {
	all := words(text)
	return len(all) > 0 && len(all) <= 3 && (slices.Contains(orderWords, all[0]) || slices.Contains(orderWords, all[len(all)-1]))
}

// pathGivesOrder wants an id beside the verb, since a manual has pages that are named for verbs.
func pathGivesOrder(address string, hasID bool) bool {
	parts := strings.FieldsFunc(address, func(r rune) bool { return r == '/' })
	isOrder := func(part string) bool { return slices.Contains(orderWords, strings.ToLower(part)) }
	switch n := len(parts); {
	case n > 0 && hasID && givesOrder(parts[n-1]):
		return true
	case n < 2:
		return false
	default:
		return isOrder(parts[n-1]) && IsID(parts[n-2]) || isOrder(parts[n-2]) && IsID(parts[n-1])
	}
}
