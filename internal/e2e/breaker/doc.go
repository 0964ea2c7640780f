// Package breaker tests the exfiltration breaker in real Chromium.
package breaker
