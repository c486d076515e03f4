package unix

import "syscall"

func Fcntl(fd, command, argument int) (int, error) {
	result, _, err := syscall.Syscall(syscall.SYS_FCNTL, uintptr(fd), uintptr(command), uintptr(argument))
	if err != 0 {
		return -1, err
	}
	return int(result), nil
}
