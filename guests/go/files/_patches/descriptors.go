package syscall

import (
	"internal/byteorder"
	"unsafe"
)

// ownPosition reads or writes where the last one ended.
const ownPosition = -1

const (
	direntHeaderSize = 24
	maxNameSize      = 255
)

//go:linkname freeHostList runtime.bridgeFreeList
func freeHostList()

// The standard streams stay with WASI.
func isStandard(fd int) bool {
	return uint(fd) <= Stderr
}

// SetNonblock does nothing: nothing polls files, so a read has to wait by itself.
func SetNonblock(fd int, nonblocking bool) error {
	return nil
}

func Close(fd int) error {
	if isStandard(fd) {
		return stockClose(fd)
	}
	var r hostResult
	hostClose(uint32(fd), &r)
	return r.err()
}

func Read(fd int, b []byte) (int, error) {
	if isStandard(fd) {
		return stockRead(fd, b)
	}
	return Pread(fd, b, ownPosition)
}

func Pread(fd int, b []byte, offset int64) (int, error) {
	var r hostResult
	if hostRead(uint32(fd), uint32(len(b)), offset, &r); r.err() != nil || r.size == 0 {
		return 0, r.err()
	}
	defer freeHostList()
	return copy(b, viewOf[byte](r.value, r.size)), nil
}

func Write(fd int, b []byte) (int, error) {
	if isStandard(fd) {
		return stockWrite(fd, b)
	}
	return Pwrite(fd, b, ownPosition)
}

func Pwrite(fd int, b []byte, offset int64) (int, error) {
	var r hostResult
	if hostWrite(uint32(fd), unsafe.String(unsafe.SliceData(b), len(b)), offset, &r); r.err() != nil {
		return 0, r.err()
	}
	return int(r.value), nil
}

func Seek(fd int, offset int64, whence int) (int64, error) {
	if uint(whence) > WHENCE_END {
		return 0, EINVAL
	}
	var r hostWideResult
	if hostSeek(uint32(fd), offset, uint32(whence), &r); r.err() != nil {
		return 0, r.err()
	}
	return int64(r.device), nil
}

func Ftruncate(fd int, length int64) error {
	var r hostResult
	hostResize(uint32(fd), uint64(length), &r)
	return r.err()
}

func Fsync(fd int) error {
	if isStandard(fd) {
		return EINVAL
	}
	var r hostResult
	hostSync(uint32(fd), &r)
	return r.err()
}

func Fstat(fd int, st *Stat_t) error {
	if isStandard(fd) {
		*st = Stat_t{Mode: S_IFIFO | 0o600}
		return nil
	}
	return getStatus(fd, "", st, true)
}

func Fchmod(fd int, mode uint32) error {
	var r hostResult
	hostSetMode(uint32(fd), "", mode, &r)
	return r.err()
}

// ReadDir fills buf with WASI's dirents. The host keeps the position, so a cookie says only whether to rewind.
func ReadDir(fd int, buf []byte, cookie dircookie) (int, error) {
	var r hostResult
	hostReadFolder(uint32(fd), uint32(len(buf)/(direntHeaderSize+maxNameSize)), cookie == 0, &r)
	if r.err() != nil || r.size == 0 {
		return 0, r.err()
	}
	defer freeHostList()
	var out []byte
	for _, entry := range viewOf[hostEntry](r.value, r.size) {
		out = byteorder.LEAppendUint64(byteorder.LEAppendUint64(out, 1), entry.inode)
		out = byteorder.LEAppendUint32(byteorder.LEAppendUint32(out, entry.nameSize), uint32(filetypeOf(entry.mode)))
		out = append(out, takeFromHost(entry.name, entry.nameSize)...)
	}
	if len(out) > len(buf) {
		return 0, ENAMETOOLONG
	}
	return copy(buf, out), nil
}

func viewOf[T any](address, count uint32) []T {
	return unsafe.Slice((*T)(unsafe.Add(nil, address)), count)
}
