package runtime

import "unsafe"

// Goroutines take turns. The host rings an alarm by writing a goroutine's stack.hi over its stackguard0, which sends
// its next call to newstack, or its next round of a loop to goschedguarded. There it is held until the others have run and the host has delivered what is waiting.

const (
	bridgeDriverID = 1
	bridgeSomeCall = 1<<32 - 1
)

var bridgeHeld gQueue

//go:wasmimport tfwasm:host/calls@0.1.0 switch-to
//go:noescape
func bridgeSwitchTo(call uint32, alarm unsafe.Pointer, size uint32)

//go:nosplit
func bridgeBeginTurn(gp *g) {
	const size = 2 * unsafe.Sizeof(gp.stackguard0)
	var _ [0]struct{} = [unsafe.Offsetof(gp.stackguard0) - unsafe.Offsetof(gp.stack.hi) - size/2]struct{}{}
	if gp.goid == bridgeDriverID {
		bridgeSwitchTo(gp.bridgeCall, unsafe.Pointer(&gp.stack.hi), 0)
	} else {
		bridgeSwitchTo(gp.bridgeCall, unsafe.Pointer(&gp.stack.hi), uint32(size))
	}
}

// The compiler calls this from each loop. A range may hold its place as a bare address there, so it counts as a signal
// would: the stack stays where it is, and the collector scans the loop's frame conservatively.
//
//go:nosplit
func goschedguarded() {
	if gp := getg(); gp.stackguard0 >= gp.stack.hi && canPreemptM(gp.m) {
		gp.asyncSafePoint = true
		mcall(bridgeEndTurn)
		gp.asyncSafePoint = false
	}
}

// bridgeEndTurn does not return.
func bridgeEndTurn(gp *g) {
	if gp.preempt || gp.goid == bridgeDriverID || isSystemGoroutine(gp, false) {
		gopreempt_m(gp)
	}
	casgstatus(gp, _Grunning, _Grunnable)
	dropg()
	bridgeHeld.pushBack(gp)
	schedule()
}

//go:linkname bridgeIsHolding
func bridgeIsHolding() bool {
	return !bridgeHeld.empty()
}

// bridgeResume lets the goroutine that has been held longest run again, and says whether there was one.
//
//go:linkname bridgeResume
func bridgeResume() (resumed bool) {
	systemstack(func() {
		if gp := bridgeHeld.pop(); gp != nil {
			lock(&sched.lock)
			globrunqput(gp)
			unlock(&sched.lock)
			resumed = true
		}
	})
	return resumed
}

// bridgeWorkFor names the call that this goroutine, and those that it starts, work for. It returns the one before.
//
//go:linkname bridgeWorkFor
func bridgeWorkFor(call uint32) (before uint32) {
	gp := getg()
	before, gp.bridgeCall = gp.bridgeCall, call
	g0.bridgeCall = bridgeSomeCall // it starts the goroutines of time.AfterFunc
	bridgeBeginTurn(gp)
	return before
}
