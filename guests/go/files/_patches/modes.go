package os

import (
	"internal/poll"
	"syscall"
)

// open leaves a relative path relative, so that errors and denials name it as they would natively.
func open(path string, flag int, perm uint32) (int, poll.SysFile, error) {
	fd, err := syscall.Open(path, flag, perm)
	return fd, poll.SysFile{}, err
}

func fillFileStatFromSys(fs *fileStat, name string) {
	stockFillFileStatFromSys(fs, name)
	fs.mode = fs.mode&^ModePerm | FileMode(fs.sys.Mode)&ModePerm
	for bit, mode := range [...]FileMode{ModeSticky, ModeSetgid, ModeSetuid} {
		if fs.sys.Mode&(syscall.S_ISVTX<<bit) != 0 {
			fs.mode |= mode
		}
	}
	if fs.sys.Mode&syscall.S_IFMT == syscall.S_IFIFO {
		fs.mode |= ModeNamedPipe
	}
}
