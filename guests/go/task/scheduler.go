//go:build wasip1

// Package task runs Go's scheduler under the component model's callback ABI.
//
// Each time the host enters the instance, with a new call or an event, every
// goroutine runs until none can or its turn is over, and then control goes back.
// So calls overlap, and share mutexes, timers and background goroutines.
//
// The first call's task never exits. It is the pump: everything that any
// goroutine waits for is joined to its waitable set. Any other task waits only
// for its own goroutine, which wakes it through a stream.
package task

import (
	"slices"
	"sync"
	_ "unsafe" // for go:linkname
)

// What an export or its callback tells the host to do next.
const (
	codeExit = 0
	codeWait = 2 // with a waitable set in the upper bits
)

const (
	eventNone      = 0
	eventSubtask   = 1
	eventCancelled = 6
)

type task struct {
	id       uint32
	deliver  func() // set when the goroutine has finished, and cleared once it has run
	waker    *waker // set when the task has to wait for its goroutine
	returned bool
}

// A waker is a stream with no payload, in a waitable set of its own.
type waker struct{ set, readable, writable uint32 }

var (
	// There is one thread, but any call may switch goroutines.
	mu      sync.Mutex
	tasks   = map[uint32]*task{}
	lastID  uint32
	pump    *task
	pumpSet uint32
	waiters = map[uint32]func(status uint32){} // by waitable
	spare   []*waker
	alarms  []int64 // when the host will call back, earliest last
)

// HasBegun is false while packages are initialised, when nothing can wait for the host.
func HasBegun() bool {
	return lastID > 0
}

// Start begins an export. It runs work in a goroutine, and then the function
// that work returns within the export's own task, as task.return requires.
func Start(work func() (deliver func())) uint32 {
	mu.Lock()
	lastID++
	t := &task{id: lastID}
	tasks[t.id] = t
	contextSet(t.id)
	if pump == nil {
		pump, pumpSet = t, waitableSetNew()
	}
	mu.Unlock()

	call := currentCall()
	go func() {
		workFor(call)
		deliver := work()
		mu.Lock()
		defer mu.Unlock()
		t.deliver = deliver
		if t.waker != nil {
			unitWrite(t.waker.writable, 0, 1)
		}
	}()
	return run(t)
}

// Callback is the callback of every export.
func Callback(event, waitable, status uint32) uint32 {
	mu.Lock()
	t := tasks[contextGet()]
	switch {
	case event == eventNone, event == eventCancelled:
	case event == eventSubtask && status < subtaskReturned:
	case t.waker != nil && waitable == t.waker.readable:
		waitableJoin(waitable, 0)
		spare, t.waker = append(spare, t.waker), nil
	default:
		waitableJoin(waitable, 0)
		wake := waiters[waitable]
		delete(waiters, waitable)
		wake(status)
	}
	mu.Unlock()
	return run(t)
}

// run lets the goroutines run, and says what t waits for next.
func run(t *task) uint32 {
	refreshMappings()
	nextTimer := parkUntilIdle()
	// Waiting for the lock would let goroutines run, and leave nextTimer stale.
	for !mu.TryLock() {
		resume()
		nextTimer = parkUntilIdle()
	}
	defer mu.Unlock()
	// First, because a goroutine may be resumed while the driver allocates, and this brings the host back for it.
	resumeAfterHost()
	setAlarm(nextTimer)

	if t.deliver != nil && t.waker == nil {
		t.deliver()
		t.deliver = nil
		t.returned = true
	}
	if !t.returned && t.waker == nil {
		t.arm()
	}
	switch {
	case t == pump:
		return codeWait | pumpSet<<4
	case t.returned:
		delete(tasks, t.id)
		return codeExit
	default:
		return codeWait | t.waker.set<<4
	}
}

// arm starts the read that t's goroutine completes when it finishes.
func (t *task) arm() {
	if last := len(spare) - 1; last >= 0 {
		t.waker, spare = spare[last], spare[:last]
	} else {
		ends := unitNew()
		t.waker = &waker{waitableSetNew(), uint32(ends), uint32(ends >> 32)}
	}
	unitRead(t.waker.readable, 0, 1)
	if t == pump {
		waitableJoin(t.waker.readable, pumpSet)
	} else {
		waitableJoin(t.waker.readable, t.waker.set)
	}
}

// setAlarm has the host call back no later than when. Zero means never.
// An alarm that is no longer needed is left to ring, which does no harm.
func setAlarm(when int64) {
	if when == 0 || len(alarms) > 0 && alarms[len(alarms)-1] <= when {
		return
	}
	for {
		// A wait that ends at once sends no event, so start another.
		delay := max(when-nanotime(), 0) + alarmSlack
		status := waitFor(uint64(delay))
		if status&statusMask == subtaskReturned {
			when = nanotime()
			continue
		}
		alarms = append(alarms, when)
		watch(status>>4, func(uint32) {
			subtaskDrop(status >> 4)
			alarms = slices.DeleteFunc(alarms, func(at int64) bool { return at == when })
		})
		return
	}
}

// alarmSlack, in nanoseconds, keeps a wait from being empty.
const alarmSlack = 1000

// watch has the pump call wake, with mu held, at the waitable's next event.
func watch(waitable uint32, wake func(status uint32)) {
	waiters[waitable] = wake
	waitableJoin(waitable, pumpSet)
}

//go:linkname parkUntilIdle runtime.bridgeParkUntilIdle
func parkUntilIdle() (nextTimer int64)

//go:linkname nanotime runtime.nanotime
func nanotime() int64

//go:linkname refreshMappings syscall.refreshMappings
func refreshMappings()
