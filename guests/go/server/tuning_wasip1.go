package server

import _ "unsafe" // for go:linkname

//go:linkname spaceOutCollections runtime.bridgeSpaceOutCollections
func spaceOutCollections()

// growStack gives a new goroutine the stack that a call will need, while there
// are few frames to move. Left alone it doubles five times, from deep inside.
//
//go:noinline
func growStack(never bool) byte {
	if never {
		var frame [40 << 10]byte
		return touch(frame[:])
	}
	return 0
}

//go:noinline
func touch(frame []byte) byte { return frame[0] }
