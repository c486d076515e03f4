//go:build unix

package probe

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// systemCalls uses a new file as code for Unix does, and tells all that it saw.
func systemCalls(path string) (string, error) {
	var out strings.Builder
	note := func(values ...any) { fmt.Fprint(&out, values, " ") }
	fd, err := unix.Open(path, unix.O_RDWR|unix.O_CREAT|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0o640)
	if err != nil {
		return "", err
	}
	file := os.NewFile(uintptr(fd), path)
	defer file.Close()
	other, _ := os.OpenFile(path, os.O_RDWR, 0)
	note(unix.Write(fd, []byte("mapped")))

	var status unix.Stat_t
	info, _ := file.Stat()
	note(unix.Fstat(fd, &status), status.Mode, status.Size, status.Nlink, status.Blksize, unix.Major(unix.Mkdev(8, 1)))
	note(info.Sys().(*syscall.Stat_t).Mtim == syscall.Timespec(status.Mtim), int(status.Uid) == unix.Getuid())
	_, absent := os.Open(path + "/x")
	note(errors.Is(absent, unix.ENOTDIR), int(unix.ENOTDIR), unix.Access(path, unix.X_OK), unix.Access(path, unix.W_OK))
	_, notTerminal := unix.IoctlGetTermios(fd, unix.TCGETS)
	note(notTerminal)
	note(unix.FcntlInt(file.Fd(), unix.F_GETFD, 0))

	note(syscall.Flock(fd, syscall.LOCK_EX), unix.Flock(int(other.Fd()), unix.LOCK_SH|unix.LOCK_NB))
	time.AfterFunc(20*time.Millisecond, func() { unix.Flock(fd, unix.LOCK_UN) })
	note(unix.Flock(int(other.Fd()), unix.LOCK_EX))
	held, asked := unix.Flock_t{Type: unix.F_WRLCK, Start: 1, Len: 2}, unix.Flock_t{Type: unix.F_RDLCK}
	note(unix.FcntlFlock(other.Fd(), unix.F_OFD_SETLK, &held), unix.FcntlFlock(file.Fd(), unix.F_SETLK, &asked))
	note(unix.FcntlFlock(file.Fd(), unix.F_GETLK, &asked), asked)
	third, _ := os.OpenFile(path, os.O_RDWR, 0)
	later := unix.Flock_t{Type: unix.F_WRLCK, Start: 10}
	note(unix.FcntlFlock(file.Fd(), unix.F_SETLKW, &later), unix.FcntlFlock(third.Fd(), unix.F_SETLK, &later))
	note(unix.FcntlFlock(other.Fd(), unix.F_OFD_SETLK, &later), third.Close(), unix.FcntlFlock(other.Fd(), unix.F_OFD_SETLK, &later))
	note(other.Close(), unix.Flock(fd, unix.LOCK_EX|unix.LOCK_NB))

	mapped, err := syscall.Mmap(fd, 0, 8, syscall.PROT_READ, syscall.MAP_SHARED)
	note(slices.Clone(mapped), err)
	file.WriteAt([]byte("A"), 1)
	file.WriteString("!")
	note(string(mapped[:7]))
	note(file.Truncate(2), slices.Clone(mapped), syscall.Munmap(mapped))
	first := make([]byte, 4)
	n, _, errno := syscall.Syscall6(syscall.SYS_PREAD64, file.Fd(), uintptr(unsafe.Pointer(&first[0])), 4, 0, 0, 0)
	note(n, errno == 0, first)

	reader, writer, _ := os.Pipe()
	go func() { writer.Write(make([]byte, 300_000)); writer.Close() }()
	note(io.Copy(io.Discard, reader))
	reader, writer, _ = os.Pipe()
	time.AfterFunc(20*time.Millisecond, func() { reader.Close() })
	note(reader.Read(first))
	time.Sleep(20 * time.Millisecond)
	note(writer.Write(first))
	return out.String(), nil
}

// followMapping has another process change a file that is mapped, and then only waits.
func followMapping(path string) (string, error) {
	file, _ := os.Open(path)
	mapped, err := syscall.Mmap(int(file.Fd()), 0, 4, syscall.PROT_READ, syscall.MAP_SHARED)
	if err != nil {
		return "", err
	}
	defer syscall.Munmap(mapped)
	file.Close()
	syscall.Sync()
	before := string(mapped)
	os.WriteFile(path+".mapped", nil, 0o600)
	for tries := 0; string(mapped) == before && tries < 3000; tries++ {
		time.Sleep(10 * time.Millisecond)
	}
	return before + " " + string(mapped), nil
}

// impossible makes calls that the sandbox does not have. Each would do no harm natively.
func impossible(path string) string {
	file, _ := os.OpenFile(path, os.O_RDWR, 0)
	defer file.Close()
	_, socket := unix.Socket(unix.AF_UNIX, unix.SOCK_DGRAM, 0)
	_, mapping := unix.Mmap(int(file.Fd()), 0, 1, unix.PROT_WRITE, unix.MAP_SHARED)
	_, attribute := unix.Listxattr(path, nil)
	failures := []error{
		socket, mapping, attribute, unix.Statfs(path, new(unix.Statfs_t)), unix.Mlock(make([]byte, 1)),
		syscall.Kill(1, 0), syscall.Setuid(os.Getuid()), unix.Mkfifo(path+".fifo", 0o600),
	}
	return strings.ReplaceAll(errors.Join(failures...).Error(), "\n", ",")
}

// peek looks at a connection as database drivers do before they use one again. With waits, it does as gRPC does.
func peek(conn net.Conn, waits bool) (seen string) {
	raw, _ := conn.(syscall.Conn).SyscallConn()
	err := raw.Read(func(fd uintptr) bool {
		n, _, err := syscall.Recvfrom(int(fd), make([]byte, 1), syscall.MSG_PEEK|syscall.MSG_DONTWAIT)
		seen = fmt.Sprint(max(n, 0), err)
		return !waits || err != syscall.EAGAIN
	})
	return fmt.Sprint(seen, " ", err)
}

// lock takes a lock that it never gives back.
func lock(path string) error {
	fd, err := syscall.Open(path, syscall.O_RDONLY, 0)
	if err != nil {
		return err
	}
	return syscall.Flock(fd, syscall.LOCK_EX|syscall.LOCK_NB)
}

// fillUnseen takes up 100 MB with files that are removed and still open, one byte to a block.
func fillUnseen(path string) error {
	for range 100 {
		file, err := os.Create(path)
		if err != nil {
			return err
		}
		defer file.Close()
		for block := range int64(256) {
			file.WriteAt([]byte{1}, block*4096)
		}
		os.Remove(path)
	}
	time.Sleep(50 * time.Millisecond)
	return nil
}
