// Package cookies tests, in real Chromium, that HttpOnly cookies and filled passwords stay out of what a client hears.
package cookies
