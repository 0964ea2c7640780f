// Package bench measures what the guard costs: the time of a page load and of a click
// against plain Chromium, and the supervisor's memory. See docs/performance.md.
package bench
