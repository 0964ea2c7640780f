package endpoint

import (
	"errors"
	"fmt"
	"os"
	"os/user"
	"regexp"
	"strconv"
	"strings"

	mcptoken "sallyport/internal/service/token"
	"sallyport/internal/state/smallfile"
)

const (
	minTokenLength = 16
	maxTokenLength = 512
)

// A token has to survive as one segment of a URL's path.
var tokenPattern = regexp.MustCompile(`^[A-Za-z0-9._~+=-]+$`)

// NewAdmission admits the token in a file, unless that is "", and the members of groups.
func NewAdmission(tokenFile string, groups []string) (a Admission, err error) {
	if tokenFile != "" {
		if a.Token, err = ReadToken(tokenFile); err != nil {
			return a, err
		}
	}
	a.Groups, err = GroupIDs(groups)
	return a, err
}

// GroupIDs is GroupID for each group.
func GroupIDs(groups []string) (ids []string, err error) {
	for _, group := range groups {
		id, err := GroupID(group)
		if err != nil {
			return nil, err
		}
		ids = append(ids, id)
	}
	return ids, nil
}

// ReadToken reads the token in a file. No error quotes it.
func ReadToken(path string) (string, error) {
	token, err := readToken(path)
	if strings.HasPrefix(token, mcptoken.PersonalPrefix) {
		return "", fmt.Errorf("%s holds a person's token, which is for --hub alone; make another with `openssl rand -hex 32`", path)
	}
	return token, err
}

// ReadPersonalToken refuses any other secret, which would otherwise be sent to the hub.
func ReadPersonalToken(path string) (string, error) {
	token, err := readToken(path)
	if _, unread := errors.AsType[*os.PathError](err); !unread && !strings.HasPrefix(token, mcptoken.PersonalPrefix) {
		return "", fmt.Errorf("%s holds no personal token, which is one line that begins with %s; the hub's `sallyport token create NAME --role approver` prints one", path, mcptoken.PersonalPrefix)
	}
	return token, err
}

func readToken(path string) (string, error) {
	data, err := smallfile.Read(path, 2*maxTokenLength)
	if err != nil {
		return "", fmt.Errorf("cannot read the token: %w", err)
	}
	token := strings.TrimSpace(strings.TrimPrefix(string(data), "\ufeff"))
	if len(token) < minTokenLength || len(token) > maxTokenLength || !tokenPattern.MatchString(token) {
		return "", fmt.Errorf("%s: a token is %d to %d letters, digits and ._~+=- on one line; make one with `openssl rand -hex 32`",
			path, minTokenLength, maxTokenLength)
	}
	if isMCPToken(token) {
		return "", fmt.Errorf("%s holds an MCP token, which may open nothing else; make another with `openssl rand -hex 32`", path)
	}
	return token, nil
}

// GroupID turns a group's name or number into the form that Admission.Groups holds.
func GroupID(group string) (string, error) {
	if gid, err := strconv.ParseUint(group, 10, 32); err == nil {
		return strconv.FormatUint(gid, 10), nil
	}
	found, err := user.LookupGroup(group)
	if err != nil {
		return "", fmt.Errorf("no group %q in /etc/group; create it, or give a group's number", group)
	}
	return found.Gid, nil
}
