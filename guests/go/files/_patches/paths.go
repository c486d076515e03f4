package syscall

// atCwd stands for the CLI's working directory. Package-level cwd is empty until the provider leaves that.
const atCwd = 0

// utimeOmit is the nanoseconds with which package os leaves a time as it is.
const utimeOmit = -2

// The host's open-flags after read and write, from the lowest bit.
var openFlags = [...]int{O_APPEND, O_CREAT, O_EXCL, O_TRUNC, O_DIRECTORY, O_NOFOLLOW, O_SYNC}

func fromCwd(path string) string {
	if cwd == "" || path == "" || path[0] == '/' {
		return path
	}
	return cwd + "/" + path
}

func Open(path string, mode int, perm uint32) (int, error) {
	return Openat(atCwd, fromCwd(path), mode, perm)
}

func Openat(at int, path string, mode int, perm uint32) (int, error) {
	how := uint32(mode&(O_WRONLY|O_RDWR)+1) & 3
	for bit, flag := range openFlags {
		if mode&flag != 0 {
			how |= 4 << bit
		}
	}
	var r hostResult
	if hostOpen(uint32(at), path, how, perm, &r); r.err() != nil {
		return -1, r.err()
	}
	return int(r.value), nil
}

func Stat(path string, st *Stat_t) error  { return Statat(atCwd, fromCwd(path), st, true) }
func Lstat(path string, st *Stat_t) error { return Statat(atCwd, fromCwd(path), st, false) }

func Statat(at int, path string, st *Stat_t, follow bool) error {
	if path == "" {
		return ENOENT
	}
	return getStatus(at, path, st, follow)
}

func getStatus(at int, path string, st *Stat_t, follow bool) error {
	var r hostWideResult
	if hostGetStatus(uint32(at), path, follow, &r); r.err() != nil {
		return r.err()
	}
	*st = Stat_t{
		Dev: r.device, Ino: r.inode, Filetype: filetypeOf(r.mode), Nlink: r.links, Size: r.size,
		Atime: r.accessed, Mtime: r.modified, Ctime: r.changed, Mode: int(r.mode), Uid: r.user, Gid: r.group,
	}
	return nil
}

func filetypeOf(mode uint32) Filetype {
	switch mode & S_IFMT {
	case S_IFREG:
		return FILETYPE_REGULAR_FILE
	case S_IFDIR:
		return FILETYPE_DIRECTORY
	case S_IFLNK:
		return FILETYPE_SYMBOLIC_LINK
	case S_IFCHR:
		return FILETYPE_CHARACTER_DEVICE
	case S_IFBLK:
		return FILETYPE_BLOCK_DEVICE
	case S_IFSOCK:
		return FILETYPE_SOCKET_STREAM
	}
	return FILETYPE_UNKNOWN
}

func Chmod(path string, mode uint32) error { return Chmodat(atCwd, fromCwd(path), mode) }

func Chmodat(at int, path string, mode uint32) error {
	if path == "" {
		return ENOENT
	}
	var r hostResult
	hostSetMode(uint32(at), path, mode, &r)
	return r.err()
}

func UtimesNano(path string, times []Timespec) error {
	if len(times) != 2 {
		return EINVAL
	}
	return Utimesat(atCwd, fromCwd(path), [2]Timespec(times), true)
}

func Utimesat(at int, path string, times [2]Timespec, follow bool) error {
	nanoseconds := func(time Timespec) int64 {
		if time.Nsec == utimeOmit {
			return -1 << 63
		}
		return time.Nano()
	}
	var r hostResult
	hostSetTimes(uint32(at), path, nanoseconds(times[0]), nanoseconds(times[1]), follow, &r)
	return r.err()
}

func Mkdir(path string, perm uint32) error { return Mkdirat(atCwd, fromCwd(path), perm) }

func Mkdirat(at int, path string, perm uint32) error {
	var r hostResult
	hostMakeFolder(uint32(at), path, perm, &r)
	return r.err()
}

func Unlink(path string) error { return Removeat(atCwd, fromCwd(path), false) }
func Rmdir(path string) error  { return Removeat(atCwd, fromCwd(path), true) }

func Removeat(at int, path string, isFolder bool) error {
	var r hostResult
	hostRemove(uint32(at), path, isFolder, &r)
	return r.err()
}

func Rename(from, to string) error { return Renameat(atCwd, fromCwd(from), atCwd, fromCwd(to)) }

func Renameat(at int, path string, newAt int, newPath string) error {
	var r hostResult
	hostRename(uint32(at), path, uint32(newAt), newPath, &r)
	return r.err()
}

func Link(from, to string) error { return Linkat(atCwd, fromCwd(from), atCwd, fromCwd(to)) }

func Linkat(at int, path string, newAt int, newPath string) error {
	var r hostResult
	hostLink(uint32(at), path, uint32(newAt), newPath, &r)
	return r.err()
}

func Symlink(target, path string) error { return Symlinkat(target, atCwd, fromCwd(path)) }

func Symlinkat(target string, at int, path string) error {
	var r hostResult
	hostSymlink(target, uint32(at), path, &r)
	return r.err()
}

func Readlink(path string, buf []byte) (int, error) { return Readlinkat(atCwd, fromCwd(path), buf) }

func Readlinkat(at int, path string, buf []byte) (int, error) {
	var r hostResult
	hostReadLink(uint32(at), path, &r)
	target, err := r.text()
	return copy(buf, target), err
}

func Truncate(path string, length int64) error {
	if path == "" {
		return ENOENT
	}
	return stockTruncate(path, length)
}

func Getwd() (string, error) {
	return realFolder(atCwd, fromCwd("."))
}

func Chdir(path string) error {
	if path == "" {
		return ENOENT
	}
	return enter(atCwd, fromCwd(path))
}

func Fchdir(fd int) error { return enter(fd, "") }

func enter(at int, path string) error {
	folder, err := realFolder(at, path)
	if err == nil {
		cwd = folder
	}
	return err
}

func realFolder(at int, path string) (string, error) {
	var r hostResult
	hostRealFolder(uint32(at), path, &r)
	return r.text()
}

func Umask(mask int) int        { return int(hostSetUmask(uint32(mask))) }
func Getuid() int               { return int(hostUser()) }
func Geteuid() int              { return int(hostUser()) }
func Getgid() int               { return int(hostGroup()) }
func Getegid() int              { return int(hostGroup()) }
func Getgroups() ([]int, error) { return []int{Getgid()}, nil }
