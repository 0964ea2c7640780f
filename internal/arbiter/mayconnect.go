package arbiter

import "net/url"

// MayConnect lets the network gate connect to a declared origin before a request to it has been judged.
func (a *Arbiter) MayConnect(*url.URL) bool { return true }
