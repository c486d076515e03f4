//! The seccomp filters.

use std::collections::BTreeMap;
use std::io;
use std::os::fd::{FromRawFd, OwnedFd};

use anyhow::Result;
use seccompiler::SeccompCmpArgLen::Dword;
use seccompiler::SeccompCmpOp::{Eq, MaskedEq};
use seccompiler::{BpfProgram, SeccompAction, SeccompCondition, SeccompFilter, SeccompRule, sock_filter};

use super::calls::{ABSENT, OLDER_WITH_PATHS, WITH_PATHS};

type Rules = BTreeMap<i64, Vec<SeccompRule>>;

const RETURN: u16 = (libc::BPF_RET | libc::BPF_K) as u16;

/// Filters this thread and its future children. Returns the descriptor on which their calls arrive.
pub fn install() -> Result<OwnedFd> {
    let (absent, mut supervised) = (absent()?, compile(supervised()?, SeccompAction::Trace(0))?);
    // seccompiler has no name for this action, so another stood in for it.
    for instruction in supervised.iter_mut().filter(|it| it.code == RETURN && it.k == libc::SECCOMP_RET_TRACE) {
        instruction.k = libc::SECCOMP_RET_USER_NOTIF;
    }
    seccompiler::apply_filter(&absent)?;
    let program = libc::sock_fprog { len: supervised.len().try_into()?, filter: supervised.as_mut_ptr().cast() };
    let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    // SAFETY: `program` points at `len` instructions with the kernel's layout, and the new descriptor is ours alone.
    unsafe {
        match libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program) {
            -1 => Err(io::Error::last_os_error().into()),
            listener => Ok(OwnedFd::from_raw_fd(listener as i32)),
        }
    }
}

fn absent() -> Result<BpfProgram> {
    const X32_CALLS: u32 = 0x4000_0000;
    let mut rules: Rules = ABSENT.iter().map(|&call| (call, Vec::new())).collect();
    // These type into the operator's terminal.
    let typing = [libc::TIOCSTI, libc::TIOCLINUX].map(|request| rule([(1, Eq, request as _)]));
    rules.insert(libc::SYS_ioctl, typing.into_iter().collect::<Result<_>>()?);
    // A datagram reaches a socket without `connect`.
    let datagrams =
        [libc::SOCK_DGRAM, libc::SOCK_RAW].map(|kind| rule([(0, Eq, libc::AF_UNIX), (1, MaskedEq(0xf), kind)]));
    let datagrams: Vec<_> = datagrams.into_iter().collect::<Result<_>>()?;
    rules.extend([(libc::SYS_socket, datagrams.clone()), (libc::SYS_socketpair, datagrams)]);
    // TCP's fast open connects without `connect`.
    for (call, flags) in [(libc::SYS_sendto, 3), (libc::SYS_sendmsg, 2), (libc::SYS_sendmmsg, 3)] {
        rules.insert(call, vec![rule([(flags, MaskedEq(libc::MSG_FASTOPEN as u64), libc::MSG_FASTOPEN)])?]);
    }
    // x86-64 has a second number for each call, which seccompiler does not know.
    let refuse_x32 = vec![
        sock_filter { code: (libc::BPF_LD | libc::BPF_W | libc::BPF_ABS) as u16, jt: 0, jf: 0, k: 0 },
        sock_filter { code: (libc::BPF_JMP | libc::BPF_JGE | libc::BPF_K) as u16, jt: 0, jf: 1, k: X32_CALLS },
        sock_filter { code: RETURN, jt: 0, jf: 0, k: libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32 },
    ];
    Ok([refuse_x32, compile(rules, SeccompAction::Errno(libc::ENOSYS as u32))?].concat())
}

fn supervised() -> Result<Rules> {
    let with_paths = WITH_PATHS.iter().chain(OLDER_WITH_PATHS).map(|(call, _)| *call);
    let mut rules: Rules = with_paths
        .chain([libc::SYS_execve, libc::SYS_socket, libc::SYS_connect])
        .map(|call| (call, Vec::new()))
        .collect();
    // A file that is mapped as code. glibc's loader marks even its data that way, with MAP_DENYWRITE.
    let of_a_file = (3, MaskedEq(libc::MAP_ANONYMOUS as u64), 0);
    let marks = [(2, libc::PROT_EXEC), (3, libc::MAP_DENYWRITE)];
    let code = marks.map(|(argument, bit)| rule([of_a_file.clone(), (argument, MaskedEq(bit as u64), bit)]));
    rules.insert(libc::SYS_mmap, code.into_iter().collect::<Result<_>>()?);
    Ok(rules)
}

/// Matches when each argument compares as given.
fn rule<const N: usize>(conditions: [(u8, seccompiler::SeccompCmpOp, i32); N]) -> Result<SeccompRule> {
    let conditions = conditions.map(|(argument, how, value)| SeccompCondition::new(argument, Dword, how, value as u64));
    Ok(SeccompRule::new(conditions.into_iter().collect::<Result<_, _>>()?)?)
}

fn compile(rules: Rules, action: SeccompAction) -> Result<BpfProgram> {
    Ok(SeccompFilter::new(rules, SeccompAction::Allow, action, std::env::consts::ARCH.try_into()?)?.try_into()?)
}
