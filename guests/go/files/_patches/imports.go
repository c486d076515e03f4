package syscall

import "structs"

// hostResult is a result that holds nothing, a number, or a list's address and size.
type hostResult struct {
	_                   structs.HostLayout
	failed, value, size uint32
}

// hostWideResult is a result that holds a status, or 64-bit numbers from device on.
type hostWideResult struct {
	_                           structs.HostLayout
	failed                      uint64
	device, inode, links, size  uint64
	accessed, modified, changed uint64
	special, blockSize, blocks  uint64
	mode, user, group           uint32
}

type hostEntry struct {
	_                       structs.HostLayout
	inode                   uint64
	name, nameSize, mode, _ uint32
}

func (r *hostResult) err() Errno {
	return fromWASI(r.value * (r.failed & 1))
}

func (r *hostResult) text() (string, Errno) {
	if err := r.err(); err != 0 {
		return "", err
	}
	return takeFromHost(r.value, r.size), 0
}

func (r *hostWideResult) err() Errno {
	return fromWASI(uint32(r.device * (r.failed & 1)))
}

//go:wasmimport tfwasm:host/files@0.1.0 open
//go:noescape
func hostOpen(at uint32, path string, how, mode uint32, result *hostResult)

//go:wasmimport tfwasm:host/files@0.1.0 close
//go:noescape
func hostClose(file uint32, result *hostResult)

//go:wasmimport tfwasm:host/files@0.1.0 read
//go:noescape
func hostRead(file, length uint32, offset int64, result *hostResult)

//go:wasmimport tfwasm:host/files@0.1.0 write
//go:noescape
func hostWrite(file uint32, bytes string, offset int64, result *hostResult)

//go:wasmimport tfwasm:host/files@0.1.0 seek
//go:noescape
func hostSeek(file uint32, offset int64, whence uint32, result *hostWideResult)

//go:wasmimport tfwasm:host/files@0.1.0 resize
//go:noescape
func hostResize(file uint32, size uint64, result *hostResult)

//go:wasmimport tfwasm:host/files@0.1.0 sync
//go:noescape
func hostSync(file uint32, result *hostResult)

//go:wasmimport tfwasm:host/files@0.1.0 duplicate
//go:noescape
func hostDuplicate(file uint32, result *hostResult)

//go:wasmimport tfwasm:host/files@0.1.0 lock
//go:noescape
func hostLock(file, kind uint32, result *hostResult)

//go:wasmimport tfwasm:host/files@0.1.0 lock-range
//go:noescape
func hostLockRange(file uint32, start, length int64, kind uint32, onlyAsks bool, result *hostWideResult)

//go:wasmimport tfwasm:host/files@0.1.0 read-folder
//go:noescape
func hostReadFolder(folder, count uint32, result *hostResult)

//go:wasmimport tfwasm:host/files@0.1.0 get-status
//go:noescape
func hostGetStatus(at uint32, path string, follow bool, result *hostWideResult)

//go:wasmimport tfwasm:host/files@0.1.0 set-mode
//go:noescape
func hostSetMode(at uint32, path string, mode uint32, result *hostResult)

//go:wasmimport tfwasm:host/files@0.1.0 set-times
//go:noescape
func hostSetTimes(at uint32, path string, accessed, modified int64, follow bool, result *hostResult)

//go:wasmimport tfwasm:host/files@0.1.0 make-folder
//go:noescape
func hostMakeFolder(at uint32, path string, mode uint32, result *hostResult)

//go:wasmimport tfwasm:host/files@0.1.0 remove
//go:noescape
func hostRemove(at uint32, path string, isFolder bool, result *hostResult)

//go:wasmimport tfwasm:host/files@0.1.0 rename
//go:noescape
func hostRename(at uint32, path string, newAt uint32, newPath string, result *hostResult)

//go:wasmimport tfwasm:host/files@0.1.0 link
//go:noescape
func hostLink(at uint32, path string, newAt uint32, newPath string, result *hostResult)

//go:wasmimport tfwasm:host/files@0.1.0 symlink
//go:noescape
func hostSymlink(target string, at uint32, path string, result *hostResult)

//go:wasmimport tfwasm:host/files@0.1.0 read-link
//go:noescape
func hostReadLink(at uint32, path string, result *hostResult)

//go:wasmimport tfwasm:host/files@0.1.0 real-folder
//go:noescape
func hostRealFolder(at uint32, path string, result *hostResult)

//go:wasmimport tfwasm:host/files@0.1.0 set-umask
func hostSetUmask(mask uint32) uint32

//go:wasmimport tfwasm:host/files@0.1.0 note-impossible
//go:noescape
func hostNoteImpossible(call string, isChange bool)

//go:wasmimport tfwasm:host/files@0.1.0 user
func hostUser() uint32

//go:wasmimport tfwasm:host/files@0.1.0 group
func hostGroup() uint32

//go:wasmimport tfwasm:host/files@0.1.0 further-group
func hostFurtherGroup(index uint32) int64

type wasiBuffer struct {
	_             structs.HostLayout
	address, size uint32
}

//go:wasmimport wasi_snapshot_preview1 fd_write
//go:noescape
func wasiWrite(fd uint32, buffers *wasiBuffer, count uint32, written *uint32) uint32
