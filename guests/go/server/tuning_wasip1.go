package server

// The collector starts when the heap has doubled, and a provider's live heap is
// so small that it would run every few calls. These bytes count as live, but
// are never touched and so never become resident.
var ballast []byte

func spaceOutCollections() {
	ballast = make([]byte, 8<<20)
}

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
