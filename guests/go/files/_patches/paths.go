package syscall

import _ "unsafe" // for go:linkname

// A spot is a path, and the folder in which it starts. An empty path stands for that folder or file itself.
type spot struct {
	at   uint32
	path string
}

// cwd is empty until the provider leaves the CLI's working directory.
var cwd string

const (
	atCwd        = _AT_FDCWD & (1<<32 - 1)
	atEmptyPath  = 0x1000
	openPathOnly = 0x200000
	openNameless = 0x400000
	utimeNow     = 1<<30 - 1
	utimeOmit    = 1<<30 - 2
)

// The host's open-flags after read and write, from the lowest bit.
var openFlags = [...]int{O_APPEND, O_CREAT, O_EXCL, O_TRUNC, O_DIRECTORY, O_NOFOLLOW, O_SYNC}

// FromCwd returns what the host must be told for a path to mean what it does to the provider.
//
//go:linkname FromCwd
func FromCwd(path string) string {
	if cwd == "" || path == "" || path[0] == '/' {
		return path
	}
	return cwd + "/" + path
}

func spotAt(fd, path uintptr) spot {
	if uint32(fd) == atCwd {
		return spot{0, FromCwd(stringAt(path))}
	}
	return spot{uint32(fd), stringAt(path)}
}

// emulateOnPath has the calls that take a path and give no value.
func emulateOnPath(trap, a1, a2, a3, a4, a5 uintptr) Errno {
	var r hostResult
	switch trap {
	case SYS_NEWFSTATAT:
		if s := spotAt(a1, a2); s.path != "" || a4&atEmptyPath != 0 {
			return getStatus(s, to[Stat_t](a3), a4&_AT_SYMLINK_NOFOLLOW == 0)
		}
		return ENOENT
	case SYS_STAT:
		return emulateOnPath(SYS_NEWFSTATAT, atCwd, a1, a2, 0, 0)
	case SYS_LSTAT:
		return emulateOnPath(SYS_NEWFSTATAT, atCwd, a1, a2, _AT_SYMLINK_NOFOLLOW, 0)
	case SYS_FACCESSAT:
		return checkAccess(spotAt(a1, a2), uint32(a3))
	case SYS_FCHMODAT:
		return changeMode(spotAt(a1, a2), uint32(a3), true)
	case sysFchmodat2Trap:
		return changeMode(spotAt(a1, a2), uint32(a3), a4&_AT_SYMLINK_NOFOLLOW == 0)
	case SYS_FCHOWNAT:
		if s := spotAt(a1, a2); s.path != "" || a5&atEmptyPath != 0 {
			return keepOwner(s, a3, a4, a5&_AT_SYMLINK_NOFOLLOW == 0)
		}
		return ENOENT
	case SYS_CHOWN:
		return emulateOnPath(SYS_FCHOWNAT, atCwd, a1, a2, a3, 0)
	case SYS_LCHOWN:
		return emulateOnPath(SYS_FCHOWNAT, atCwd, a1, a2, a3, _AT_SYMLINK_NOFOLLOW)
	case SYS_FCHOWN:
		return keepOwner(spot{uint32(a1), ""}, a2, a3, true)
	case SYS_UTIMENSAT:
		s, times := spotAt(a1, a2), to[[2]Timespec](a3)
		if a2 == 0 {
			return ENOSYS
		} else if times == nil {
			times = &[2]Timespec{{Nsec: utimeNow}, {Nsec: utimeNow}}
		}
		hostSetTimes(s.at, s.path, hostTime(times[0]), hostTime(times[1]), a4&_AT_SYMLINK_NOFOLLOW == 0, &r)
	case SYS_UTIMES:
		s, times := spotAt(atCwd, a1), to[[2]Timeval](a2)
		if times == nil {
			return emulateOnPath(SYS_UTIMENSAT, atCwd, a1, 0, 0, 0)
		}
		hostSetTimes(s.at, s.path, times[0].Nano(), times[1].Nano(), true, &r)
	case SYS_MKDIRAT:
		s := spotAt(a1, a2)
		hostMakeFolder(s.at, s.path, uint32(a3), &r)
	case SYS_UNLINKAT:
		s := spotAt(a1, a2)
		hostRemove(s.at, s.path, a3&_AT_REMOVEDIR != 0, &r)
	case SYS_RENAMEAT, sysRenameat2Trap:
		if trap == sysRenameat2Trap && a5 != 0 {
			return ENOSYS
		}
		old, new := spotAt(a1, a2), spotAt(a3, a4)
		hostRename(old.at, old.path, new.at, new.path, &r)
	case SYS_LINKAT:
		if a5 != 0 {
			return ENOSYS
		}
		old, new := spotAt(a1, a2), spotAt(a3, a4)
		hostLink(old.at, old.path, new.at, new.path, &r)
	case SYS_SYMLINKAT:
		s := spotAt(a2, a3)
		hostSymlink(stringAt(a1), s.at, s.path, &r)
	case SYS_TRUNCATE:
		fd, err := sysOpen(spotAt(atCwd, a1), O_WRONLY, 0)
		if err != 0 {
			return err
		}
		defer sysClose(fd)
		return sysResize(fd, int64(a2))
	case SYS_CHDIR:
		if s := spotAt(atCwd, a1); s.path != "" {
			return enter(s)
		}
		return ENOENT
	default:
		return impossible(trap)
	}
	return r.err()
}

// keepOwner is a chown that succeeds if it has nothing to change, as after a copy.
func keepOwner(s spot, user, group uintptr, follow bool) Errno {
	var st Stat_t
	if err := getStatus(s, &st, follow); err != 0 {
		return err
	}
	keeps := func(wanted uintptr, present uint32) bool { return int32(wanted) == -1 || uint32(wanted) == present }
	if keeps(user, st.Uid) && keeps(group, st.Gid) {
		return 0
	}
	return Impossible("chown", true)
}

// Impossible has the operator told of a call that is left out, since a provider may ignore the error.
func Impossible(call string, isChange bool) Errno {
	hostNoteImpossible(call, isChange)
	return ENOSYS
}

func impossible(trap uintptr) Errno {
	switch trap {
	case SYS_MKNOD, SYS_MKNODAT:
		return Impossible("mknod", true)
	case SYS_SETXATTR, SYS_LSETXATTR, SYS_FSETXATTR:
		return Impossible("setxattr", true)
	case SYS_REMOVEXATTR, SYS_LREMOVEXATTR, SYS_FREMOVEXATTR:
		return Impossible("removexattr", true)
	}
	return ENOSYS
}

func sysOpen(s spot, flags int, mode uint32) (int, Errno) {
	// A named pipe that is opened so would hold up every goroutine.
	var st Stat_t
	if flags&(openPathOnly|openNameless) != 0 || flags&O_NONBLOCK != 0 && getStatus(s, &st, true) == 0 && st.Mode&S_IFMT == S_IFIFO {
		return 0, ENOSYS
	}
	how := uint32(flags&O_ACCMODE+1) & 3
	for bit, flag := range openFlags {
		if flags&flag != 0 {
			how |= 4 << bit
		}
	}
	var r hostResult
	if hostOpen(s.at, s.path, how, mode, &r); r.err() != 0 {
		return 0, r.err()
	}
	fd := int(r.value)
	statusFlags.set(fd, flags&(O_ACCMODE|O_APPEND|O_SYNC))
	if flags&O_TRUNC != 0 {
		noteResize(fd)
	}
	return fd, 0
}

func getStatus(s spot, st *Stat_t, follow bool) Errno {
	var r hostWideResult
	if hostGetStatus(s.at, s.path, follow, &r); r.err() != 0 {
		return r.err()
	}
	time := func(nanoseconds uint64) Timespec { return NsecToTimespec(int64(nanoseconds)) }
	*st = Stat_t{
		Dev: r.device, Ino: r.inode, Nlink: r.links, Mode: r.mode, Uid: r.user, Gid: r.group, Rdev: r.special,
		Size: int64(r.size), Blksize: int64(r.blockSize), Blocks: int64(r.blocks),
		Atim: time(r.accessed), Mtim: time(r.modified), Ctim: time(r.changed),
	}
	return 0
}

// checkAccess goes by the mode. A use that the grants do not allow is refused when it comes, with its denial.
func checkAccess(s spot, wanted uint32) Errno {
	var st Stat_t
	if s.path == "" {
		return ENOENT
	} else if err := getStatus(s, &st, true); err != 0 {
		return err
	}
	allowed := st.Mode
	switch {
	case hostUser() == 0 && (st.Mode&0o111 != 0 || st.Mode&S_IFMT == S_IFDIR):
		allowed = 7
	case hostUser() == 0:
		allowed = 6
	case hostUser() == st.Uid:
		allowed >>= 6
	default: // the user's further groups are unknown
		allowed |= allowed >> 3
	}
	if wanted&^allowed&7 != 0 {
		return EACCES
	}
	return 0
}

func changeMode(s spot, mode uint32, follow bool) Errno {
	var st Stat_t
	if s.path == "" {
		return ENOENT
	} else if !follow && getStatus(s, &st, false) == 0 && st.Mode&S_IFMT == S_IFLNK {
		return EOPNOTSUPP
	}
	return setMode(s, mode)
}

func setMode(s spot, mode uint32) Errno {
	var r hostResult
	hostSetMode(s.at, s.path, mode, &r)
	return r.err()
}

func hostTime(time Timespec) int64 {
	switch time.Nsec {
	case utimeOmit:
		return -1 << 63
	case utimeNow:
		sysClock(0, &time)
	}
	return time.Nano()
}

func sysReadlink(s spot, buf []byte) (int, Errno) {
	var r hostResult
	hostReadLink(s.at, s.path, &r)
	target, err := r.text()
	return copy(buf, target), err
}

func sysGetcwd(buf []byte) (int, Errno) {
	folder, err := realFolder(spot{0, FromCwd(".")})
	if len(folder) >= len(buf) {
		return 0, ERANGE
	}
	return copy(buf, folder+"\x00"), err
}

func enter(s spot) Errno {
	folder, err := realFolder(s)
	if err == 0 {
		cwd = folder
	}
	return err
}

func realFolder(s spot) (string, Errno) {
	var r hostResult
	hostRealFolder(s.at, s.path, &r)
	return r.text()
}
