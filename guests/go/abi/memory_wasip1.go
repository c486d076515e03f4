package abi

import (
	"runtime"
	"unsafe"
)

// Linear is the instance's own memory, for the length of one call.
type Linear struct {
	lent [][]byte // also moves each one off the stack, which Go may relocate
}

// Lend implements [Memory] without a copy: Go's collector does not move objects.
func (m *Linear) Lend(b []byte) uint32 {
	m.lent = append(m.lent, b)
	return uint32(uintptr(unsafe.Pointer(unsafe.SliceData(b))))
}

// Release says that the host is done with what was lent.
func (m *Linear) Release() {
	runtime.KeepAlive(m.lent)
}

// View implements [Memory].
func (*Linear) View(address, size uint32) []byte {
	return unsafe.Slice((*byte)(unsafe.Add(nil, address)), size)
}

// Free implements [Memory]. The arena starts again when its last allocation is given back.
func (*Linear) Free() {
	free()
}

// No other goroutine may allocate between its steps.
//
//go:linkname free runtime.bridgeFreeList
//go:nosplit
func free() {
	if live--; live > 0 {
		return
	}
	used = headerSize
	outgrown := header(newest).older
	header(newest).older = 0
	for outgrown != 0 {
		b := *header(outgrown)
		sysFree(outgrown, b.size)
		outgrown = b.older
	}
}

// The host allocates with cabi_realloc, which may not call back into the host.
// Go's allocator can: its collector reads the clock. So what the host sends
// lands in an arena outside the Go heap, and is copied from there. The arena
// uses no Go pointers, because writing one may enter the collector too.
type block struct {
	older, size uint32
}

const (
	alignment  = 16 // the adapter's stack needs the most
	headerSize = alignment
	pageSize   = 64 << 10
)

var (
	newest uint32 // the address of a block
	used   uint32 // bytes of newest
	live   int    // allocations not yet freed

	// Before the arena starts, the WASI adapter takes a page each for its stack and state. Those are never freed.
	permanent     [2*pageSize + alignment]byte
	permanentUsed uint32
)

//go:linkname start runtime.bridgeStartArena
func start() {
	grow(pageSize)
}

//go:wasmexport cabi_realloc
//go:nosplit
func realloc(_, _, _, size uint32) uint32 {
	size = alignUp(size, alignment)
	if newest == 0 {
		permanentUsed += size
		return alignUp(uint32(uintptr(unsafe.Pointer(&permanent))), alignment) + permanentUsed - size
	}
	if size == 0 {
		return 0
	}
	if capacity := header(newest).size; size > capacity-used {
		grow(max(2*capacity, alignUp(headerSize+size, pageSize)))
	}
	live++
	used += size
	return newest + used - size
}

//go:nosplit
func grow(size uint32) {
	address := sysAlloc(size)
	*header(address) = block{newest, size}
	newest, used = address, headerSize
}

//go:nosplit
func header(address uint32) *block {
	return (*block)(unsafe.Add(nil, address))
}

//go:linkname sysAlloc runtime.bridgeAlloc
func sysAlloc(size uint32) uint32

//go:linkname sysFree runtime.bridgeFree
func sysFree(address, size uint32)
