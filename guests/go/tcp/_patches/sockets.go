package syscall

import "sync/atomic"

// A connection of the host's has a descriptor only for what libraries do through SyscallConn: tune it, and read
// without waiting.
var (
	sockets     table[func(p []byte, keeps bool) (int, Errno)]
	socketsMade atomic.Int32
)

// firstSocket is past any pipe.
const firstSocket = 1 << 30

// UnconnectedSocket is shown to a dialer's Control, and stands for each socket within the provider.
const UnconnectedSocket = firstSocket

// AddSocket takes a function that reads without waiting, and may leave what it reads.
func AddSocket(receive func(p []byte, keeps bool) (int, Errno)) int {
	fd := firstSocket + int(socketsMade.Add(1))
	sockets.set(fd, receive)
	return fd
}

func RemoveSocket(fd int) {
	sockets.take(fd)
}

func sysReceive(fd int, p []byte, flags int) (int, Errno) {
	if receive, ok := sockets.get(fd); ok && flags&^(MSG_PEEK|MSG_DONTWAIT) == 0 {
		return receive(p, flags&MSG_PEEK != 0)
	}
	return 0, ENOSYS
}

// The options that only tune a connection are the host's to choose.
func sysSetsockopt(fd, level, name int) Errno {
	const reusePort = 15
	switch [2]int{level, name} {
	case [2]int{SOL_SOCKET, SO_KEEPALIVE}, [2]int{SOL_SOCKET, SO_RCVBUF}, [2]int{SOL_SOCKET, SO_SNDBUF},
		[2]int{SOL_SOCKET, SO_REUSEADDR}, [2]int{SOL_SOCKET, reusePort}, [2]int{SOL_SOCKET, SO_LINGER}:
	default:
		if level != IPPROTO_TCP || name == TCP_MD5SIG {
			return ENOSYS
		}
	}
	if fd < firstSocket {
		return ENOTSOCK
	}
	return 0
}
