// Package exfiltration tests the exfiltration guard in real Chromium.
package exfiltration
