package unix

import "syscall"

func Unlinkat(at int, path string, flags int) error {
	return syscall.Removeat(at, path, flags&AT_REMOVEDIR != 0)
}

func Fstatat(at int, path string, st *syscall.Stat_t, flags int) error {
	return syscall.Statat(at, path, st, flags&AT_SYMLINK_NOFOLLOW == 0)
}

func Utimensat(at int, path string, times *[2]syscall.Timespec, flags int) error {
	return syscall.Utimesat(at, path, *times, flags&AT_SYMLINK_NOFOLLOW == 0)
}

// Fchmodat follows a link. Package os, which asks it not to, has checked that there is none.
func Fchmodat(at int, path string, mode uint32, _ int) error {
	return syscall.Chmodat(at, path, mode)
}

func Linkat(at int, path string, newAt int, newPath string, _ int) error {
	return syscall.Linkat(at, path, newAt, newPath)
}

var (
	Mkdirat    = syscall.Mkdirat
	Readlinkat = syscall.Readlinkat
	Renameat   = syscall.Renameat
	Symlinkat  = syscall.Symlinkat
)
