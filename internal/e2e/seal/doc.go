// Package seal shows, at the origin, where a sealed credential arrives and where it does not.
package seal
