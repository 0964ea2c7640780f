// Package commit proves at the origin that every way of committing waits for a person,
// that reading asks nobody, and that an approval lets out only what it was given for.
package commit
