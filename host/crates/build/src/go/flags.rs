//! The flags for `go`, from GOFLAGS and the command line.

use crate::Options;

/// Natively a signal ends the turn of a loop that makes no call. Here each loop checks, except in these.
const NEVER_PREEMPTED: [&str; 4] = ["runtime", "internal/...", "reflect", "tfwasm/bridge/..."];

/// The two flags that we set as well are merged, since Go would keep only the last of each.
#[derive(Default)]
pub struct Flags {
    linker: String,
    tags: String,
    debug: bool,
    others: Vec<String>,
}

impl Flags {
    pub fn new(goflags: &str, options: &Options) -> Flags {
        let mut flags = Flags { debug: options.debug, ..Flags::default() };
        for word in shlex::split(goflags).unwrap_or_default() {
            match word.trim_start_matches('-').split_once('=') {
                Some(("ldflags", value)) => flags.linker = value.into(),
                Some(("tags", value)) => flags.tags = value.into(),
                // It would let Go edit go.mod.
                Some(("mod", "mod")) => flags.others.push("-mod=readonly".into()),
                _ => flags.others.push(word),
            }
        }
        flags.linker = options.ldflags.clone().unwrap_or(flags.linker);
        flags.tags = options.tags.clone().unwrap_or(flags.tags).replace(' ', ",");
        flags
    }

    /// For reading the provider's own module.
    pub fn for_listing(&self) -> Vec<String> {
        self.others.iter().cloned().chain([format!("-tags={}", self.tags)]).collect()
    }

    /// For the scratch module. Nothing about the machine or the folder reaches the output.
    pub fn for_building(&self) -> Vec<String> {
        // The optimiser needs the functions' names, and drops them itself.
        let strip = if self.debug { "" } else { "-s=false -w" };
        let ours = [
            "-mod=vendor".into(),
            "-modfile=".into(),
            "-trimpath".into(),
            "-buildvcs=false".into(),
            // For a host that has no time zone files.
            format!("-tags=timetzdata,{}", self.tags),
            format!("-ldflags=-buildid= {} {strip}", self.linker),
        ];
        let unoptimised = self.debug.then(|| "-gcflags=-N -l".into());
        let loop_checks = ["-gcflags=all=-d=ssa/insert_resched_checks/on".into()].into_iter();
        let loop_checks = loop_checks.chain(NEVER_PREEMPTED.map(|packages| format!("-gcflags={packages}=")));
        loop_checks.chain(self.others.iter().cloned()).chain(ours).chain(unoptimised).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_command_line_overrides_goflags() {
        let goflags = "'-ldflags=-X main.a=old' --tags=x,y -mod=mod";
        assert_eq!(Flags::new(goflags, &Options::default()).linker, "-X main.a=old");
        let flags = Flags::new(goflags, &Options { ldflags: Some("-X main.a=new".into()), ..Options::default() });
        assert_eq!(flags.linker, "-X main.a=new");
        assert_eq!(flags.for_listing(), ["-mod=readonly", "-tags=x,y"]);
    }
}
