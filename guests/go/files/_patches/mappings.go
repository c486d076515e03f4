package syscall

import (
	"sync"
	"unsafe"
)

// A mapping is a copy in memory. That of a shared file follows this provider's writes at once, and those of other
// processes at each point where the provider could have learnt of them.
type mapping struct {
	bytes  []byte
	offset int64
	file   int    // zero unless it is shared. As natively, it keeps the file and its flock
	seen   Stat_t // when it was loaded
	isSure bool   // a later write could not have the same time
}

const (
	linuxPageSize = 4096
	maxMapping    = 1 << 30
	fileTimeStep  = 20e6 // nanoseconds
)

var (
	mappingsLock sync.Mutex
	mappings     = map[uintptr]*mapping{}
	hasShared    bool
)

func sysMmap(address uintptr, length, protection, flags, fd int, offset int64) (int, Errno) {
	isFile := flags&MAP_ANON == 0
	isShared := isFile && flags&MAP_SHARED != 0
	switch {
	case length <= 0 || offset < 0 || offset%linuxPageSize != 0:
		return 0, EINVAL
	case length > maxMapping, flags&MAP_FIXED != 0, protection&PROT_EXEC != 0, isShared && protection&PROT_WRITE != 0:
		return 0, ENOSYS
	}
	room := make([]byte, length+linuxPageSize)
	start := int(-uintptr(unsafe.Pointer(&room[0])) % linuxPageSize)
	m := &mapping{bytes: room[start:][:length], offset: offset}
	mappingsLock.Lock()
	defer mappingsLock.Unlock()
	if isFile {
		if err := sysFstat(fd, &m.seen); err != 0 {
			return 0, err
		} else if m.seen.Mode&S_IFMT != S_IFREG {
			return 0, ENODEV
		} else if err := m.load(fd); err == EBADF {
			return 0, EACCES
		} else if err != 0 {
			return 0, err
		}
		if isShared {
			hasShared = true
			var err Errno
			if m.file, err = sysDup(fd); err != 0 {
				return 0, err
			}
		}
	}
	address = uintptr(unsafe.Pointer(&m.bytes[0]))
	mappings[address] = m
	return int(address), 0
}

func (m *mapping) load(fd int) Errno {
	var now Timespec
	sysClock(0, &now)
	m.isSure = now.Nano()-m.seen.Ctim.Nano() > fileTimeStep
	for done := 0; done < len(m.bytes); {
		n, err := sysRead(fd, m.bytes[done:], m.offset+int64(done))
		if err != 0 {
			return err
		} else if n == 0 {
			if fd == m.file {
				clear(m.bytes[done:])
			}
			break
		}
		done += n
	}
	return 0
}

func sysMunmap(address uintptr, length int) Errno {
	mappingsLock.Lock()
	defer mappingsLock.Unlock()
	if m := mappings[address]; m == nil || len(m.bytes) != length {
		return ENOSYS
	} else if m.file != 0 {
		closeCopy(m.file)
	}
	delete(mappings, address)
	return 0
}

// The kernel, too, is free to ignore these.
func sysMadvise(advice int) Errno {
	if advice <= MADV_WILLNEED {
		return 0
	}
	return ENOSYS
}

func forMappingsOf(fd int, update func(m *mapping, size int64)) {
	mappingsLock.Lock()
	defer mappingsLock.Unlock()
	var st Stat_t
	if len(mappings) > 0 && sysFstat(fd, &st) == 0 {
		for _, m := range mappings {
			if m.file != 0 && m.seen.Ino == st.Ino && m.seen.Dev == st.Dev {
				update(m, st.Size)
			}
		}
	}
}

func noteWrite(fd int, written []byte, offset int64) {
	forMappingsOf(fd, func(m *mapping, _ int64) {
		if offset == ownPosition {
			end, _ := sysSeek(fd, 0, 1)
			offset = int64(end - len(written))
		}
		if start, skipped := max(offset-m.offset, 0), max(m.offset-offset, 0); start < int64(len(m.bytes)) && skipped < int64(len(written)) {
			copy(m.bytes[start:], written[skipped:])
		}
	})
}

func noteResize(fd int) {
	forMappingsOf(fd, func(m *mapping, size int64) {
		clear(m.bytes[min(max(size-m.offset, 0), int64(len(m.bytes))):])
	})
}

//go:linkname refreshMappings
func refreshMappings() {
	if !hasShared {
		return
	}
	mappingsLock.Lock()
	defer mappingsLock.Unlock()
	for _, m := range mappings {
		if before := m.seen; m.file != 0 && sysFstat(m.file, &m.seen) == 0 {
			if !m.isSure || m.seen.Ctim != before.Ctim || m.seen.Size != before.Size {
				m.load(m.file)
			}
		}
	}
}
