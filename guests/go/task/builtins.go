//go:build wasip1

package task

// The component model's built-ins, under the names that wit-component gives them.

//go:wasmimport $root [context-get-0]
func contextGet() uint32

//go:wasmimport $root [context-set-0]
func contextSet(value uint32)

//go:wasmimport $root [waitable-set-new]
func waitableSetNew() uint32

//go:wasmimport $root [waitable-join]
func waitableJoin(waitable, set uint32)

//go:wasmimport $root [subtask-cancel]
func subtaskCancel(subtask uint32) uint32

//go:wasmimport $root [subtask-drop]
func subtaskDrop(subtask uint32)

//go:wasmimport $root [stream-new-unit]
func unitNew() uint64

//go:wasmimport $root [async-lower][stream-read-unit]
func unitRead(stream, address, count uint32) uint32

//go:wasmimport $root [async-lower][stream-write-unit]
func unitWrite(stream, address, count uint32) uint32

//go:wasmimport wasi:clocks/monotonic-clock@0.3.0 [async-lower]wait-for
func waitFor(nanoseconds uint64) uint32

//go:wasmimport tfwasm:host/calls@0.1.0 current
func currentCall() uint32

//go:wasmimport tfwasm:host/calls@0.1.0 [async-lower]give-way
func giveWay() uint32
