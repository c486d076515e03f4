package unix

import (
	"syscall"
	_ "unsafe" // for go:linkname
)

// These are assembly on Linux. Each keeps what its arguments point to off the stack, which may move.

//go:uintptrescapes
func Syscall(trap, a1, a2, a3 uintptr) (r1, r2 uintptr, err syscall.Errno) {
	return syscall.Syscall(trap, a1, a2, a3)
}

//go:uintptrescapes
func Syscall6(trap, a1, a2, a3, a4, a5, a6 uintptr) (r1, r2 uintptr, err syscall.Errno) {
	return syscall.Syscall6(trap, a1, a2, a3, a4, a5, a6)
}

//go:uintptrescapes
func RawSyscall(trap, a1, a2, a3 uintptr) (r1, r2 uintptr, err syscall.Errno) {
	return syscall.Syscall(trap, a1, a2, a3)
}

//go:uintptrescapes
func RawSyscall6(trap, a1, a2, a3, a4, a5, a6 uintptr) (r1, r2 uintptr, err syscall.Errno) {
	return syscall.Syscall6(trap, a1, a2, a3, a4, a5, a6)
}

//go:linkname SyscallNoError syscall.rawSyscallNoError
func SyscallNoError(trap, a1, a2, a3 uintptr) (r1, r2 uintptr)

//go:linkname RawSyscallNoError syscall.rawSyscallNoError
func RawSyscallNoError(trap, a1, a2, a3 uintptr) (r1, r2 uintptr)

//go:linkname gettimeofday syscall.gettimeofday
func gettimeofday(time *Timeval) syscall.Errno
