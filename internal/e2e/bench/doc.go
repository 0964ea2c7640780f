// Package bench measures what the guard costs, beside plain Chromium and other
// ways to filter a browser's traffic. README.md has the method, and docs/performance.md the figures.
package bench
