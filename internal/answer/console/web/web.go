// Package web holds the console's page: plain modules and style sheets, served as they are.
package web

import "embed"

// Files holds index.html, the shell of every page, and beside it what is served as /assets/NAME.
//
//go:embed *.html *.js *.css *.svg
var Files embed.FS
