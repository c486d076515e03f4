package syscall

import (
	"sync"
	"unsafe"
)

// Packages syscall and x/sys/unix are compiled from their files for Linux, and enter this in place of its kernel.
// A call is carried out under the grants, or fails with ENOSYS.
func emulate(trap, a1, a2, a3, a4, a5, a6 uintptr) (int, Errno) {
	fd := int(int32(a1))
	switch trap {
	case SYS_READ:
		return sysRead(fd, bytesAt(a2, a3), ownPosition)
	case SYS_WRITE:
		return sysWrite(fd, bytesAt(a2, a3), ownPosition)
	case SYS_PREAD64, SYS_PWRITE64:
		if int64(a4) < 0 {
			return 0, EINVAL
		} else if trap == SYS_PREAD64 {
			return sysRead(fd, bytesAt(a2, a3), int64(a4))
		}
		return sysWrite(fd, bytesAt(a2, a3), int64(a4))
	case SYS_CLOSE:
		return 0, sysClose(fd)
	case SYS_LSEEK:
		return sysSeek(fd, int64(a2), int(a3))
	case SYS_FTRUNCATE:
		return 0, sysResize(fd, int64(a2))
	case SYS_FSYNC, SYS_FDATASYNC:
		return 0, sysSync(fd)
	case SYS_SYNC:
		hostSync(0, new(hostResult))
		return 0, 0
	case SYS_FSTAT:
		return 0, sysFstat(fd, to[Stat_t](a2))
	case SYS_FCHMOD:
		return 0, setMode(spot{uint32(fd), ""}, uint32(a2))
	case SYS_GETDENTS64:
		return sysGetdents(fd, bytesAt(a2, a3))
	case SYS_DUP:
		return sysDup(fd)
	case SYS_FCNTL:
		return sysFcntl(fd, int(a2), a3)
	case SYS_FLOCK:
		return 0, sysFlock(fd, int(a2))
	case SYS_IOCTL:
		return 0, sysIoctl(fd, a2)
	case SYS_PIPE2:
		return 0, sysPipe(to[[2]int32](a1), int(a2))
	case SYS_RECVFROM:
		return sysReceive(fd, bytesAt(a2, a3), int(a4))
	case SYS_SETSOCKOPT:
		return 0, sysSetsockopt(fd, int(a2), int(a3))

	case SYS_MMAP:
		return sysMmap(a1, int(a2), int(a3), int(a4), int(int32(a5)), int64(a6))
	case SYS_MUNMAP:
		return 0, sysMunmap(a1, int(a2))
	case SYS_MADVISE:
		return 0, sysMadvise(int(a3))

	case SYS_OPENAT:
		return sysOpen(spotAt(a1, a2), int(a3), uint32(a4))
	case SYS_GETCWD:
		return sysGetcwd(bytesAt(a1, a2))
	case SYS_FCHDIR:
		return 0, enter(spot{uint32(fd), ""})
	case SYS_READLINKAT:
		return sysReadlink(spotAt(a1, a2), bytesAt(a3, a4))
	case SYS_UMASK:
		return int(hostSetUmask(uint32(a1))), 0

	case SYS_WAIT4:
		return sysWait(int(int32(a1)), to[WaitStatus](a2), int(a3))
	case SYS_KILL:
		return 0, sysKill(int(int32(a1)), int(a2))
	case SYS_GETPGID:
		return sysGetpgid(int(int32(a1)))
	case SYS_EXIT_GROUP:
		Exit(int(a1))
	case SYS_NANOSLEEP:
		sleep(to[Timespec](a1).Nano())
		return 0, 0
	case SYS_GETRESUID, SYS_GETRESGID:
		id := hostUser()
		if trap == SYS_GETRESGID {
			id = hostGroup()
		}
		*to[uint32](a1), *to[uint32](a2), *to[uint32](a3) = id, id, id
		return 0, 0
	case SYS_GETPID, SYS_GETTID, SYS_GETPPID:
		return int(hostProcessID(trap == SYS_GETPPID)), 0
	case SYS_GETUID, SYS_GETEUID:
		return int(hostUser()), 0
	case SYS_GETGID, SYS_GETEGID:
		return int(hostGroup()), 0
	case SYS_GETGROUPS:
		for count := uintptr(0); ; count++ {
			switch group := hostFurtherGroup(uint32(count)); {
			case group < 0:
				return int(count), 0
			case count < a1:
				*to[uint32](a2 + 4*count) = uint32(group)
			case a1 > 0:
				return 0, EINVAL
			}
		}
	case SYS_UNAME:
		return 0, sysUname(to[Utsname](a1))
	case SYS_CLOCK_GETTIME:
		return 0, sysClock(uint32(a1), to[Timespec](a2))
	case sysGetrandomTrap:
		return int(a2), fromWASI(wasiRandom(to[byte](a1), uint32(a2)))
	}
	return 0, emulateOnPath(trap, a1, a2, a3, a4, a5)
}

// Package syscall was frozen before Linux had these.
const sysRenameat2Trap, sysGetrandomTrap, sysFchmodat2Trap = 316, 318, 452

// A table holds what the kernel would know of each descriptor or process.
type table[T any] struct{ entries sync.Map }

func (t *table[T]) set(number int, entry T) { t.entries.Store(number, entry) }

func (t *table[T]) get(number int) (T, bool) {
	found, _ := t.entries.Load(number)
	entry, ok := found.(T)
	return entry, ok
}

func (t *table[T]) take(number int) (T, bool) {
	found, _ := t.entries.LoadAndDelete(number)
	entry, ok := found.(T)
	return entry, ok
}

func to[T any](address uintptr) *T {
	return (*T)(unsafe.Add(nil, address))
}

func bytesAt(address, size uintptr) []byte {
	if size == 0 {
		return nil
	}
	return unsafe.Slice(to[byte](address), size)
}

// stringAt is valid only during the call.
func stringAt(address uintptr) string {
	size := uintptr(0)
	for address != 0 && *to[byte](address + size) != 0 {
		size++
	}
	return unsafe.String(to[byte](address), size)
}

// The stack may move during a call, so what its arguments point to must not be there.
//
//go:uintptrescapes
func Syscall6(trap, a1, a2, a3, a4, a5, a6 uintptr) (r1, r2 uintptr, err Errno) {
	result, err := emulate(trap, a1, a2, a3, a4, a5, a6)
	if err != 0 {
		result = -1
	}
	// A write tells the provider nothing of other processes.
	if trap != SYS_WRITE && trap != SYS_PWRITE64 {
		refreshMappings()
	}
	return uintptr(result), 0, err
}

//go:uintptrescapes
func RawSyscall6(trap, a1, a2, a3, a4, a5, a6 uintptr) (r1, r2 uintptr, err Errno) {
	return Syscall6(trap, a1, a2, a3, a4, a5, a6)
}

//go:uintptrescapes
func Syscall(trap, a1, a2, a3 uintptr) (r1, r2 uintptr, err Errno) {
	return Syscall6(trap, a1, a2, a3, 0, 0, 0)
}

//go:uintptrescapes
func RawSyscall(trap, a1, a2, a3 uintptr) (r1, r2 uintptr, err Errno) {
	return Syscall6(trap, a1, a2, a3, 0, 0, 0)
}

// Its caller has no way to fail, and must not take the call for done.
//
//go:linkname rawSyscallNoError
func rawSyscallNoError(trap, a1, a2, a3 uintptr) (r1, r2 uintptr) {
	r1, r2, err := Syscall(trap, a1, a2, a3)
	if err != 0 {
		panic("a system call that cannot fail natively is " + err.Error())
	}
	return r1, r2
}

func AllThreadsSyscall(trap, a1, a2, a3 uintptr) (r1, r2 uintptr, err Errno) {
	return Syscall(trap, a1, a2, a3)
}

func AllThreadsSyscall6(trap, a1, a2, a3, a4, a5, a6 uintptr) (r1, r2 uintptr, err Errno) {
	return Syscall6(trap, a1, a2, a3, a4, a5, a6)
}

func Exec(string, []string, []string) error { return ENOSYS }

//go:wasmimport wasi_snapshot_preview1 clock_time_get
//go:noescape
func wasiClock(id uint32, precision uint64, time *int64) uint32

//go:wasmimport wasi_snapshot_preview1 random_get
//go:noescape
func wasiRandom(bytes *byte, size uint32) uint32

//go:linkname sinceStart runtime.nanotime
func sinceStart() int64

// A look at either clock ends a recording, as the date's does. Go's steady one carries on from a snapshot's.
func sysClock(id uint32, time *Timespec) Errno {
	if id > 1 {
		return ENOSYS
	}
	var nanoseconds int64
	err := fromWASI(wasiClock(0, 1, &nanoseconds))
	if id == 1 {
		nanoseconds = sinceStart()
	}
	*time = NsecToTimespec(nanoseconds)
	return err
}

//go:linkname gettimeofday
func gettimeofday(time *Timeval) Errno {
	var now Timespec
	err := sysClock(0, &now)
	*time = NsecToTimeval(now.Nano())
	return err
}

// RandomGet is where crypto/rand asks.
func RandomGet(b []byte) error {
	if err := fromWASI(wasiRandom(unsafe.SliceData(b), uint32(len(b)))); err != 0 {
		return err
	}
	return nil
}
