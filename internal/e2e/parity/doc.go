// Package parity tests that what a policy allows behaves as it does in plain Chromium, which is each test's control.
package parity
