// Package budget shows what counts against limits.actions and limits.retries, with real browsers and clients.
package budget
