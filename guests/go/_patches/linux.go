package linux

// Syscall6 would enter the kernel. Only functions that are overridden call it.
func Syscall6(_, _, _, _, _, _, _ uintptr) (r1, r2, errno uintptr) {
	panic("unreachable")
}
