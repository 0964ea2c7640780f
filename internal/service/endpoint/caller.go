package endpoint

import (
	"context"
	"fmt"
	"net/http"
	"os/user"
	"strconv"
)

// Caller is who was admitted.
type Caller struct {
	Name    string // for the record
	OwnUser bool   // our own user or root, over loopback
}

// Router is a Source with routes of its own. It is offered each admitted request first.
// The path holds neither the token nor /p/NAME.
type Router interface {
	Route(w http.ResponseWriter, r *http.Request, path []string, caller Caller) (handled bool)
}

type callerKey struct{}

// CallerOf returns who made the request whose context a Source was given.
func CallerOf(ctx context.Context) Caller {
	caller, _ := ctx.Value(callerKey{}).(Caller)
	return caller
}

// UserName names a local user for the record.
func UserName(uid int) string {
	if u, err := user.LookupId(strconv.Itoa(uid)); err == nil {
		return fmt.Sprintf("%s (uid %d)", u.Username, uid)
	}
	return fmt.Sprintf("uid %d", uid)
}
