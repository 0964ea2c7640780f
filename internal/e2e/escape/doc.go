// Package escape holds the suite of ways out. Each way is tried twice in a real
// browser: unguarded, where it must arrive, and under Sallyport, where it must not.
package escape
