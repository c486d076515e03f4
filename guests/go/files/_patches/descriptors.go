package syscall

import (
	"internal/byteorder"
	"unsafe"
)

// ownPosition reads or writes where the last one ended.
const ownPosition = -1

const (
	direntHeaderSize = int(unsafe.Offsetof(Dirent{}.Name))
	maxDirentSize    = int(unsafe.Sizeof(Dirent{}))
)

//go:linkname freeHostList runtime.bridgeFreeList
func freeHostList()

// statusFlags holds those of each file that is open on the host.
var statusFlags table[int]

// The standard streams stay with WASI. Input is empty.
func isStandard(fd int) bool {
	return uint(fd) <= 2
}

func sysClose(fd int) Errno {
	if end, ok := pipeEnds.take(fd); ok {
		return end.close()
	} else if isStandard(fd) {
		return 0
	}
	dropProcessLocks(fd)
	statusFlags.take(fd)
	var r hostResult
	hostClose(uint32(fd), &r)
	return r.err()
}

func sysRead(fd int, b []byte, offset int64) (int, Errno) {
	if end, ok := pipeEnds.get(fd); ok {
		return end.read(b, offset)
	} else if isStandard(fd) {
		return 0, 0
	} else if fd >= firstSocket {
		return sysReceive(fd, b, 0)
	}
	var r hostResult
	if hostRead(uint32(fd), uint32(len(b)), offset, &r); r.err() != 0 || r.size == 0 {
		return 0, r.err()
	}
	defer freeHostList()
	return copy(b, bytesAt(uintptr(r.value), uintptr(r.size))), 0
}

func sysWrite(fd int, b []byte, offset int64) (int, Errno) {
	if end, ok := pipeEnds.get(fd); ok {
		return end.write(b, offset)
	} else if isStandard(fd) {
		var written uint32
		buffer := wasiBuffer{address: uint32(uintptr(unsafe.Pointer(unsafe.SliceData(b)))), size: uint32(len(b))}
		err := fromWASI(wasiWrite(uint32(fd), &buffer, 1, &written))
		return int(written), err
	} else if fd >= firstSocket {
		return 0, ENOSYS
	}
	var r hostResult
	if hostWrite(uint32(fd), unsafe.String(unsafe.SliceData(b), len(b)), offset, &r); r.err() != 0 {
		return 0, r.err()
	}
	noteWrite(fd, b[:r.value], offset)
	return int(r.value), 0
}

func isStream(fd int) bool {
	_, isPipe := pipeEnds.get(fd)
	return isPipe || isStandard(fd)
}

func sysSeek(fd int, offset int64, whence int) (int, Errno) {
	if isStream(fd) {
		return 0, ESPIPE
	} else if uint(whence) > 2 {
		return 0, EINVAL
	}
	var r hostWideResult
	hostSeek(uint32(fd), offset, uint32(whence), &r)
	return int(r.device), r.err()
}

func sysResize(fd int, length int64) Errno {
	var r hostResult
	if hostResize(uint32(fd), uint64(length), &r); r.err() == 0 {
		noteResize(fd)
	}
	return r.err()
}

func sysSync(fd int) Errno {
	if isStream(fd) {
		return EINVAL
	}
	var r hostResult
	hostSync(uint32(fd), &r)
	return r.err()
}

func sysFstat(fd int, st *Stat_t) Errno {
	if isStream(fd) {
		*st = Stat_t{Mode: S_IFIFO | 0o600}
		return 0
	}
	return getStatus(spot{uint32(fd), ""}, st, true)
}

func sysDup(fd int) (int, Errno) {
	if end, ok := pipeEnds.get(fd); ok {
		return end.pipe.open(end.writes), 0
	} else if isStandard(fd) {
		return 0, ENOSYS
	}
	var r hostResult
	if hostDuplicate(uint32(fd), &r); r.err() == 0 {
		flags, _ := statusFlags.get(fd)
		statusFlags.set(int(r.value), flags)
	}
	return int(r.value), r.err()
}

func sysFcntl(fd, command int, argument uintptr) (int, Errno) {
	flags, isFile := statusFlags.get(fd)
	if end, isPipe := pipeEnds.get(fd); end != nil && end.writes || fd == 1 || fd == 2 {
		flags = O_WRONLY
	} else if !isFile && !isPipe && fd != 0 {
		return 0, EBADF
	}
	switch command {
	case F_GETFD:
		return FD_CLOEXEC, 0
	case F_SETFD:
		if argument&FD_CLOEXEC != 0 {
			return 0, 0
		}
	case F_GETFL:
		return flags, 0
	case F_SETFL:
		if (int(argument)^flags)&(O_APPEND|O_NONBLOCK|O_DIRECT) == 0 {
			return 0, 0
		}
	case F_DUPFD, F_DUPFD_CLOEXEC:
		if argument <= 3 {
			return sysDup(fd)
		}
	case F_GETLK, F_SETLK, F_SETLKW:
		return 0, lockRange(processLockHolder(fd), command, to[Flock_t](argument))
	case openFileLocks + F_GETLK, openFileLocks + F_SETLK, openFileLocks + F_SETLKW:
		return 0, lockRange(fd, command-openFileLocks, to[Flock_t](argument))
	}
	return 0, ENOSYS
}

// Natively, too, a provider's streams are no terminals.
func sysIoctl(fd int, request uintptr) Errno {
	var st Stat_t
	if err := sysFstat(fd, &st); err != 0 {
		return err
	} else if request>>8 == 'T' && request != TIOCINQ && st.Mode&S_IFMT != S_IFCHR {
		return ENOTTY
	}
	return ENOSYS
}

func sysGetdents(fd int, buf []byte) (int, Errno) {
	if len(buf) < maxDirentSize {
		return 0, EINVAL
	}
	var r hostResult
	if hostReadFolder(uint32(fd), uint32(len(buf)/maxDirentSize), &r); r.err() != 0 || r.size == 0 {
		return 0, r.err()
	}
	defer freeHostList()
	var out []byte
	for _, entry := range unsafe.Slice(to[hostEntry](uintptr(r.value)), r.size) {
		size := (direntHeaderSize + int(entry.nameSize) + 8) &^ 7
		end := len(out) + size
		out = byteorder.LEAppendUint64(byteorder.LEAppendUint64(out, entry.inode), 0)
		out = append(byteorder.LEAppendUint16(out, uint16(size)), byte(entry.mode>>12))
		out = append(out, takeFromHost(entry.name, entry.nameSize)...)
		out = append(out, make([]byte, end-len(out))...)
	}
	if len(out) > len(buf) {
		return 0, ENAMETOOLONG
	}
	return copy(buf, out), 0
}
