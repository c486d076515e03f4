package runtime

import "unsafe"

var (
	bridgeDriver    guintptr // the goroutine in bridgeParkUntilIdle
	bridgeNextTimer int64
	bridgeSwitches  uint
	bridgeBusySince int64
)

// bridgeParkUntilIdle returns when no other goroutine can run, with the time of the next timer, or 0.
//
//go:linkname bridgeParkUntilIdle
func bridgeParkUntilIdle() int64 {
	bridgeSwitches, bridgeBusySince = 0, 0
	gopark(func(gp *g, _ unsafe.Pointer) bool {
		bridgeDriver.set(gp)
		return true
	}, nil, waitReasonZero, traceBlockGeneric, 1)
	return bridgeNextTimer
}

func beforeIdle(_, pollUntil int64) (*g, bool) {
	gp := bridgeDriver.ptr()
	bridgeDriver, bridgeNextTimer = 0, pollUntil
	// With no driver to return to the host, it is waiting for a goroutine.
	return gp, gp == nil && bridgeResume()
}

// checkTimeouts runs when a goroutine yields or blocks. If goroutines stay busy
// it lets the host in for a moment, since one may be polling for its answer.
func checkTimeouts() {
	const slice = 10e6 // nanoseconds
	if bridgeSwitches++; bridgeSwitches%16 != 0 || bridgeDriver == 0 {
		return
	}
	if now := nanotime(); bridgeBusySince == 0 {
		bridgeBusySince = now
	} else if now-bridgeBusySince > slice {
		gp, _ := beforeIdle(0, now)
		goready(gp, 1)
	}
}

//go:linkname bridgeGoroutineID
func bridgeGoroutineID() uint64 {
	return getg().goid
}

// bridgeAlloc runs within cabi_realloc, so it must not reach the scheduler.
//
//go:linkname bridgeAlloc
//go:nosplit
func bridgeAlloc(size uint32) (address uint32) {
	systemstack(func() {
		if address = uint32(uintptr(sysAllocOS(uintptr(size), ""))); address == 0 {
			throw("out of memory")
		}
	})
	return address
}

//go:linkname bridgeFree
//go:nosplit
func bridgeFree(address, size uint32) {
	systemstack(func() { sysFreeOS(unsafe.Pointer(uintptr(address)), uintptr(size)) })
}

// The bridge's arena holds each list that the host returns.
//
//go:linkname bridgeStartArena
func bridgeStartArena()

//go:linkname bridgeFreeList
func bridgeFreeList()

// bridgeTake copies a list of bytes out of the arena.
//
//go:linkname bridgeTake syscall.takeFromHost
func bridgeTake(address, size uint32) string {
	if size == 0 {
		return ""
	}
	text := string(unsafe.Slice((*byte)(unsafe.Pointer(uintptr(address))), size))
	bridgeFreeList()
	return text
}

// The collector starts when the heap has doubled. Most of a provider's is its schemas, which it would mark every few calls.
//
//go:linkname bridgeSpaceOutCollections
func bridgeSpaceOutCollections() {
	stopped := stopTheWorldGC(stwGOMAXPROCS)
	systemstack(func() {
		lock(&mheap_.lock)
		gcController.heapMinimum = 20<<20 + min(4*gcController.heapMarked, 256<<20)
		gcControllerCommit()
		unlock(&mheap_.lock)
	})
	startTheWorldGC(stopped)
}
