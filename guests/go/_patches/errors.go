package syscall

import (
	"errors"
	"internal/oserror"
)

// Providers show these texts, and match on them. The others that can arise differ from Linux's by a capital.
var linuxErrors = [...]string{
	EADDRNOTAVAIL: "cannot assign requested address",
	ECANCELED:     "operation canceled",
	ECONNABORTED:  "software caused connection abort",
	EHOSTUNREACH:  "no route to host",
	EISCONN:       "transport endpoint is already connected",
	ENETDOWN:      "network is down",
	ENOTCONN:      "transport endpoint is not connected",
	ERANGE:        "numerical result out of range",
	EAGAIN:        "resource temporarily unavailable",
	EBADF:         "bad file descriptor",
	EDQUOT:        "disk quota exceeded",
	EILSEQ:        "invalid or incomplete multibyte or wide character",
	EIO:           "input/output error",
	ELOOP:         "too many levels of symbolic links",
	ENFILE:        "too many open files in system",
	ENOMEM:        "cannot allocate memory",
	ENOSYS:        "not possible in the sandbox",
	ENOTSUP:       "operation not supported",
	ENOTTY:        "inappropriate ioctl for device",
	EXDEV:         "invalid cross-device link",
	ENOTCAPABLE:   "permission denied by the sandbox",
}

func (e Errno) Error() string {
	if int(e) < len(linuxErrors) && linuxErrors[e] != "" {
		return linuxErrors[e]
	}
	text := e.stockError()
	return string(text[0]|0x20) + text[1:]
}

func (e Errno) Is(target error) bool {
	return e.stockIs(target) ||
		e == ENOTCAPABLE && target == oserror.ErrPermission ||
		e == ENOTSUP && target == errors.ErrUnsupported
}
