// Package planted tests, with a real browser, that text planted in pages is found and arms the breaker.
package planted
