// Package expense tests the demo's travel-expense site, its dirty pages and dry runs, against the real program.
package expense
