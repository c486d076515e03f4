package runtime

import _ "unsafe" // for go:linkname

// A goroutine that has switched away is wholly in memory. So the host can save that, and a later instance can carry on from there.

var bridgeSnapshot struct {
	isRecording bool
	size        uintptr
	goroutine   guintptr
	savedAt     int64
	clockOffset int64
	prepare     func()
	postponed   []func()
}

//go:wasmimport tfwasm:host/snapshots@0.1.0 how-to-start
func bridgeHowToStart() int64

//go:wasmimport tfwasm:host/snapshots@0.1.0 offer
func bridgeOffer(first, firstSize, last, lastSize uint32)

//go:wasmimport tfwasm:host/snapshots@0.1.0 restore
func bridgeRestore(first, firstSize, last, lastSize uint32)

// bridgeBeforeInit does not return if there is a snapshot: its bridgeCheckpoint does.
func bridgeBeforeInit() {
	how := bridgeHowToStart()
	if bridgeSnapshot.isRecording, bridgeSnapshot.size = how < 0, uintptr(how); how <= 0 {
		return
	}
	mcall(func(*g) {
		growMemory(int32(bridgeSnapshot.size/physPageSize) - currentMemory())
		bridgeRestore(0, 1, uint32(bridgeSnapshot.size-1), 1)
		gogo(&bridgeSnapshot.goroutine.ptr().sched)
	})
}

func bridgeAfterInit() {
	if bridgeCheckpoint() {
		bridgeSnapshot.prepare()
	}
}

// bridgeCheckpoint offers the memory as it is now, and says whether this is still the instance that is recorded.
//
//go:linkname bridgeCheckpoint
func bridgeCheckpoint() bool {
	if !bridgeSnapshot.isRecording {
		return false
	}
	bridgeSnapshot.savedAt = nanotime()
	mcall(func(gp *g) {
		bridgeSnapshot.goroutine.set(gp)
		bridgeOffer(0, 1, uint32(uintptr(currentMemory())*physPageSize-1), 1)
		gogo(&gp.sched)
	})
	if bridgeHowToStart() < 0 {
		return true
	}
	bridgeSnapshot.isRecording, bridgeSnapshot.clockOffset = false, bridgeSnapshot.savedAt
	globalRand.init = false
	randinit()
	mrandinit(getg().m)
	bridgeBeginTurn(getg())
	for _, work := range bridgeSnapshot.postponed {
		work()
	}
	return false
}

// bridgePrepareWith names what a recorded instance goes on to do, once its packages are initialised.
//
//go:linkname bridgePrepareWith
func bridgePrepareWith(prepare func()) {
	bridgeSnapshot.prepare = prepare
}

//go:linkname bridgeIsRecording
func bridgeIsRecording() bool {
	return bridgeSnapshot.isRecording
}

// bridgePostpone leaves work to each instance that starts from the snapshot that is being recorded.
//
//go:linkname bridgePostpone
func bridgePostpone(work func()) {
	bridgeSnapshot.postponed = append(bridgeSnapshot.postponed, work)
}

// Each instance's clock starts at zero, and Go's must not go back.
func nanotime1() int64 {
	return stockNanotime1() + bridgeSnapshot.clockOffset
}

// Once there is a timer, each collection polls. With nothing to wait for, that would only end a recording.
func netpoll(delay int64) (gList, int32) {
	if delay == 0 && !netpollAnyWaiters() {
		return gList{}, 0
	}
	return stockNetpoll(delay)
}

// bridgeCollectionTime is for statistics, which are not worth the end of a recording.
func bridgeCollectionTime() (sec int64, nsec int32) {
	if bridgeSnapshot.isRecording {
		return 0, 0
	}
	return walltime()
}

// bridgeRand is rand for all but maps. The host ends a recording at a request for random bytes.
//
//go:linkname bridgeRand
func bridgeRand() uint64 {
	if bridgeSnapshot.isRecording {
		readRandom(make([]byte, 1))
	}
	return rand()
}
