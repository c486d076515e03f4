//go:build wasip1

package task

import (
	"context"

	"tfwasm/bridge/abi"
)

// The low bits of a status hold a state, and the rest a subtask or a count.
const (
	statusMask      = 0xf
	subtaskReturned = 2
)

// Export lifts *params from flat, and starts a task that calls handle and returns *result through deliver.
func Export(params, result any, handle func(), deliver func(flat []uint64), flat ...uint64) uint32 {
	m := new(abi.Linear)
	abi.Lift(m, params, flat...)
	return Start(func() func() {
		handle()
		lowered := abi.Lower(m, result, abi.MaxFlat)
		return func() {
			deliver(lowered)
			m.Release()
		}
	})
}

// Call invokes a synchronous import with *params, and fills *result.
func Call(params, result any, invoke func(flat []uint64) uint64) {
	m := new(abi.Linear)
	defer m.Release()
	abi.Call(m, params, result, invoke)
}

// CallAsync is [Call] for an async import: other goroutines run while it waits.
// It fails only when ctx ends first, which cancels the import.
func CallAsync(ctx context.Context, params, result any, invoke func(flat []uint64) uint64) error {
	m := new(abi.Linear)
	defer m.Release()
	address, read := abi.Reserve(m, result)
	status := uint32(invoke(append(abi.Lower(m, params, abi.MaxFlatAsync), uint64(address))))
	if subtask := status >> 4; subtask != 0 {
		status = await(subtask, subtaskCancel, ctx.Done())
		subtaskDrop(subtask)
	}
	if status != subtaskReturned {
		return context.Cause(ctx)
	}
	read()
	return nil
}

// await returns the status with which an operation ends. If abort is
// closed first it cancels the operation, which may still have succeeded.
func await(waitable uint32, cancel func(uint32) uint32, abort <-chan struct{}) uint32 {
	done := make(chan uint32, 1)
	mu.Lock()
	watch(waitable, func(status uint32) { done <- status })
	mu.Unlock()

	select {
	case status := <-done:
		return status
	case <-abort:
	}
	mu.Lock()
	defer mu.Unlock()
	if len(done) > 0 {
		return <-done
	}
	delete(waiters, waitable)
	waitableJoin(waitable, 0)
	return cancel(waitable)
}
