package syscall

import "internal/oserror"

// ENOTCAPABLE is a refusal by the sandbox. Linux has no error of this number.
const ENOTCAPABLE = Errno(200)

// By their numbers in WASI, which the host uses.
var linuxErrors = [...]Errno{
	1: E2BIG, 2: EACCES, 6: EAGAIN, 8: EBADF, 10: EBUSY, 19: EDQUOT, 20: EEXIST, 22: EFBIG, 25: EILSEQ, 27: EINTR,
	28: EINVAL, 31: EISDIR, 32: ELOOP, 33: EMFILE, 34: EMLINK, 37: ENAMETOOLONG, 41: ENFILE, 43: ENODEV, 44: ENOENT,
	46: ENOLCK, 48: ENOMEM, 51: ENOSPC, 52: ENOSYS, 54: ENOTDIR, 55: ENOTEMPTY, 58: ENOTSUP, 60: ENXIO, 61: EOVERFLOW,
	63: EPERM, 64: EPIPE, 69: EROFS, 70: ESPIPE, 72: ESTALE, 73: ETIMEDOUT, 74: ETXTBSY, 75: EXDEV, 76: ENOTCAPABLE,
}

func fromWASI(number uint32) Errno {
	if number == 0 || int(number) < len(linuxErrors) && linuxErrors[number] != 0 {
		return linuxErrors[number]
	}
	return EIO
}

func (e Errno) Error() string {
	switch e {
	case ENOSYS:
		return "not possible in the sandbox"
	case ENOTCAPABLE:
		return "permission denied by the sandbox"
	}
	return e.stockError()
}

func (e Errno) Is(target error) bool {
	return e.stockIs(target) || e == ENOTCAPABLE && target == oserror.ErrPermission
}
