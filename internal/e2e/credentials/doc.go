// Package credentials shows, at the origin, where a stored credential arrives and where it does not.
package credentials
