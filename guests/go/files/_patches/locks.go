package syscall

import (
	"sync"
	_ "unsafe" // for go:linkname
)

// The host's lock-kind.
const lockShared, lockExclusive, lockNone = 0, 1, 2

// openFileLocks is how far the commands F_OFD_* lie past their likes.
const openFileLocks = 31

//go:linkname sleep time.Sleep
func sleep(nanoseconds int64)

// retry waits here, since a wait in the host would stop every goroutine.
func retry(fd int, waits bool, attempt func(fd int) Errno) Errno {
	if err := attempt(fd); err != EAGAIN || !waits {
		return err
	}
	// The caller may give up and close its own, whose number another file then gets.
	fd, err := sysDup(fd)
	if err != 0 {
		return err
	}
	defer closeCopy(fd)
	for pause := int64(1e6); ; pause = min(2*pause, 50e6) {
		sleep(pause)
		if err := attempt(fd); err != EAGAIN {
			return err
		}
	}
}

func closeCopy(fd int) {
	statusFlags.take(fd)
	hostClose(uint32(fd), new(hostResult))
}

// The locks of F_SETLK belong to the process, and the host's to an open file. So one descriptor holds all those on a
// file, by device and inode, until any descriptor of that file is closed.
var (
	holdersLock sync.Mutex
	holders     = map[[2]uint64]int{}
)

func processLockHolder(fd int) int {
	holdersLock.Lock()
	defer holdersLock.Unlock()
	var st Stat_t
	if sysFstat(fd, &st) != 0 {
		return fd
	}
	holder, ok := holders[[2]uint64{st.Dev, st.Ino}]
	if !ok {
		var err Errno
		if holder, err = sysDup(fd); err != 0 {
			return fd
		}
		holders[[2]uint64{st.Dev, st.Ino}] = holder
	}
	return holder
}

func dropProcessLocks(fd int) {
	holdersLock.Lock()
	defer holdersLock.Unlock()
	var st Stat_t
	if len(holders) > 0 && sysFstat(fd, &st) == 0 {
		if holder, ok := holders[[2]uint64{st.Dev, st.Ino}]; ok {
			hostLockRange(uint32(holder), 0, 0, lockNone, false, new(hostWideResult))
			closeCopy(holder)
			delete(holders, [2]uint64{st.Dev, st.Ino})
		}
	}
}

func sysFlock(fd, how int) Errno {
	var kind uint32
	switch how &^ LOCK_NB {
	case LOCK_SH:
		kind = lockShared
	case LOCK_EX:
		kind = lockExclusive
	case LOCK_UN:
		kind = lockNone
	default:
		return EINVAL
	}
	return retry(fd, how&LOCK_NB == 0, func(fd int) Errno {
		var r hostResult
		hostLock(uint32(fd), kind, &r)
		return r.err()
	})
}

// Linux numbers these kinds as the host does.
func lockRange(fd, command int, lock *Flock_t) Errno {
	if uint16(lock.Type) > F_UNLCK || uint16(lock.Whence) > 2 {
		return EINVAL
	}
	var st Stat_t
	position, _ := sysSeek(fd, 0, 1)
	sysFstat(fd, &st)
	start := lock.Start + [...]int64{0, int64(position), st.Size}[lock.Whence]
	return retry(fd, command == F_SETLKW, func(fd int) Errno {
		var r hostWideResult
		if hostLockRange(uint32(fd), start, lock.Len, uint32(lock.Type), command == F_GETLK, &r); r.err() != 0 {
			return r.err()
		}
		if command == F_GETLK {
			*lock = Flock_t{Start: int64(r.device), Len: int64(r.inode), Type: int16(uint8(r.links)), Pid: -1}
		}
		return 0
	})
}
