// Package hostlist lets a page script match an address against one of the policy's lists of hosts.
package hostlist

import _ "embed"

// Source declares the function listed.
//
//go:embed hosts.js
var Source string
