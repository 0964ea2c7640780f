// Package injection tests, with a real browser, that text injected into pages is found and activates the exfiltration guard.
package injection
