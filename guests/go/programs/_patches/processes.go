package syscall

import _ "unsafe" // for go:linkname

// hostProcess must stay identical to Process in package programs.
type hostProcess = interface {
	Wait(blocks bool) (status WaitStatus, hasEnded bool, lost Errno)
	Signal(number int, wholeGroup bool) bool
	LeadsGroup() bool
}

//go:linkname hostStart tfwasm/bridge/programs.Start
func hostStart(program string, arguments []string, attr ProcAttr, group uint8, isPlain, hasInput bool) (int, hostProcess, error)

type childProcess struct {
	hostProcess
	isReaped bool
}

var children table[*childProcess]

func forkExec(program string, arguments []string, attr *ProcAttr) (int, error) {
	var given ProcAttr
	if attr != nil {
		given = *attr
	}
	if given.Dir = FromCwd(given.Dir); given.Dir == "" {
		given.Dir = cwd
	}
	given.Env = asChanges(given.Env)
	group, isPlain := groupOf(given.Sys)
	pid, child, err := hostStart(program, arguments[min(1, len(arguments)):], given, group, isPlain, hasInput(given.Files))
	if err == nil {
		children.set(pid, &childProcess{hostProcess: child})
	}
	return pid, err
}

// groupOf gives the host's number for it. No program outlives the provider, with or without Pdeathsig.
func groupOf(sys *SysProcAttr) (group uint8, isPlain bool) {
	switch {
	case sys == nil:
		return 0, true
	case sys.Setsid:
		group = 2
	case sys.Setpgid:
		group = 1
	}
	return group, sys.Chroot == "" && sys.Credential == nil && sys.Pgid == 0 && sys.Cloneflags|sys.Unshareflags == 0 &&
		!(sys.Ptrace || sys.Setctty || sys.Noctty || sys.Foreground || sys.UseCgroupFD) && sys.AmbientCaps == nil && sys.PidFD == nil
}

func hasInput(files []uintptr) bool {
	const nullDevice = 1<<8 | 3
	var st Stat_t
	return len(files) > 0 && files[0] != 0 && sysFstat(int(files[0]), &st) == 0 && st.Rdev != nullDevice
}

func sysWait(pid int, status *WaitStatus, options int) (int, Errno) {
	child, ok := children.get(pid)
	if pid <= 0 || options&^WNOHANG != 0 {
		return 0, ENOSYS
	} else if !ok || child.isReaped {
		return 0, ECHILD
	}
	result, hasEnded, lost := child.Wait(options == 0)
	if !hasEnded {
		return 0, 0
	}
	child.isReaped = true
	if status != nil {
		*status = result
	}
	return pid, lost
}

// No other process can be seen, so none is said to be absent.
func sysKill(pid, number int) Errno {
	child, ok := children.get(max(pid, -pid))
	switch {
	case pid == Getpid() && number == 0:
		return 0
	case !ok:
		return ENOSYS
	case pid > 0 && child.isReaped, pid < 0 && !child.LeadsGroup():
		return ESRCH
	case child.Signal(number, pid < 0):
		return 0
	}
	if _, hasEnded, _ := child.Wait(false); hasEnded {
		return ESRCH
	}
	return ENOSYS
}

func sysGetpgid(pid int) (int, Errno) {
	if child, ok := children.get(pid); ok && child.LeadsGroup() {
		return pid, 0
	}
	return 0, ENOSYS
}
