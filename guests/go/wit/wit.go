// Package wit holds the Go form of the provider contract and of the host's network.
//
// Its other files are generated. After a change to the WIT, run `make generate`.
package wit

// Pair is a tuple of two.
type Pair[A, B any] struct {
	First  A
	Second B
}

// Handle serves every export, each call in a goroutine of its own. It is given the
// function's name in the WIT, and pointers to the result and to each parameter.
var Handle func(function string, result any, params ...any)
