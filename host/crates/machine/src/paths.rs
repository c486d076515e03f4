//! Follows a path as the kernel would, and remembers the way.

use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

/// Linux's own limit.
const MAX_LINKS: usize = 40;

/// What is below it depends on who asks, so no path is followed through it.
pub const PROC: &str = "/proc";

pub struct Resolved {
    /// It need not exist.
    pub real: PathBuf,
    /// Every entry that was looked up, links included.
    pub steps: Vec<PathBuf>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum LastLink {
    Follow,
    Keep,
}

/// Resolves `path` from the real folder `base`. `None` if its links go round in circles.
pub fn resolve(base: &Path, path: &Path, last_link: LastLink) -> Option<Resolved> {
    let reversed = |path: &Path| path.iter().rev().map(PathBuf::from).collect::<Vec<_>>();
    let mut resolved = Resolved { real: base.into(), steps: Vec::new() };
    let (mut pending, mut links) = (reversed(path), 0);
    // A trailing slash makes the kernel follow the link all the same.
    let bytes = path.as_os_str().as_encoded_bytes();
    let follow_last = last_link == LastLink::Follow || bytes.ends_with(b"/") || bytes.ends_with(b"/.");
    while let Some(part) = pending.pop() {
        let in_proc = resolved.real.starts_with(PROC);
        match part.components().next() {
            Some(Component::RootDir) => resolved.real = part,
            Some(Component::ParentDir) if !in_proc => drop(resolved.real.pop()),
            Some(Component::Normal(name)) => {
                resolved.real.push(name);
                resolved.steps.push(resolved.real.clone());
                if !in_proc
                    && (follow_last || !pending.is_empty())
                    && let Ok(target) = fs::read_link(&resolved.real)
                {
                    links += 1;
                    if links > MAX_LINKS {
                        return None;
                    }
                    resolved.real.pop();
                    pending.extend(reversed(&target));
                }
            }
            _ => {}
        }
    }
    Some(resolved)
}

/// Removes a folder, if there is one.
pub fn clear(folder: &Path) -> io::Result<()> {
    fs::remove_dir_all(folder)
        .or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

pub fn is_beneath_any(path: &Path, folders: &[PathBuf]) -> bool {
    folders.iter().any(|folder| path.starts_with(folder))
}

/// Whether `path` is a repository's `.git`, or inside one.
pub fn is_in_git_folder(path: &Path) -> bool {
    path.iter().any(|name: &OsStr| name.eq_ignore_ascii_case(".git"))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn it_agrees_with_the_system_on_random_trees() {
        let mut random = fastrand::Rng::with_seed(8);
        let mut compared = 0;
        for _ in 0..50 {
            let folder = tempfile::tempdir().unwrap();
            let root = folder.path().canonicalize().unwrap();
            let mut path = || -> PathBuf {
                let start = if random.bool() { root.clone() } else { PathBuf::new() };
                (0..random.usize(1..4))
                    .fold(start, |path, _| path.join(random.choice(["a", "b", "x", "y", ".", ".."]).unwrap()))
            };
            fs::create_dir_all(root.join("a/b")).unwrap();
            for link in ["x", "y", "a/x", "a/b/y"] {
                symlink(path(), root.join(link)).unwrap();
            }
            for path in (0..100).map(|_| path()) {
                if let Ok(expected) = root.join(&path).canonicalize() {
                    assert_eq!(resolve(&root, &path, LastLink::Follow).unwrap().real, expected, "{path:?}");
                    compared += 1;
                }
            }
        }
        assert!(compared > 1000);
    }

    #[test]
    fn no_path_leads_back_out_of_proc() {
        for path in ["/proc/self/cwd/.git/config", "/proc/self/fd/9/../../../../etc", "/etc/../proc/self/root/etc"] {
            assert!(resolve(Path::new("/"), Path::new(path), LastLink::Follow).unwrap().real.starts_with(PROC));
        }
    }
}
