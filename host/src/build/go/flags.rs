//! The flags for `go build`, from GOFLAGS and the command line.

/// The two flags that we set as well are merged, since Go would keep only the last of each.
#[derive(Debug, Default, PartialEq)]
pub struct Flags {
    linker: String,
    tags: String,
    others: Vec<String>,
}

impl Flags {
    pub fn parse(goflags: &str, arguments: &[String]) -> Flags {
        let mut flags = Flags::default();
        let mut words = shlex::split(goflags).unwrap_or_default().into_iter().chain(arguments.iter().cloned());
        while let Some(word) = words.next() {
            let (name, value) = word.split_once('=').map_or((&*word, None), |(name, value)| (name, Some(value)));
            let mut value = || value.map(String::from).or_else(|| words.next()).unwrap_or_default();
            match name {
                "-ldflags" | "--ldflags" => flags.linker = value(),
                "-tags" | "--tags" => flags.tags = value().replace(' ', ","),
                _ => flags.others.push(word),
            }
        }
        flags
    }

    /// For reading the provider's own module.
    pub fn for_listing(&self) -> Vec<String> {
        let others = self.others.iter().map(|flag| flag.replace("-mod=mod", "-mod=readonly"));
        others.chain([format!("-tags={}", self.tags)]).collect()
    }

    /// For the scratch module. Nothing about the machine or the folder reaches the output.
    pub fn for_building(&self) -> Vec<String> {
        let ours = [
            "-mod=vendor".into(),
            "-modfile=".into(),
            "-trimpath".into(),
            "-buildvcs=false".into(),
            // The sandbox has no time zone files.
            format!("-tags=timetzdata,{}", self.tags),
            // Go's own stack traces need none of what this strips.
            format!("-ldflags=-s -w -buildid= {}", self.linker),
        ];
        self.others.iter().cloned().chain(ours).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_command_line_overrides_goflags_in_either_spelling() {
        let arguments = ["-ldflags", "-X main.a=b c", "-v"].map(String::from);
        let flags = Flags::parse("'-ldflags=-X main.a=old' --tags=x,y -mod=mod", &arguments);
        assert_eq!(flags.linker, "-X main.a=b c");
        assert_eq!(flags.for_listing(), ["-mod=readonly", "-v", "-tags=x,y"]);
    }
}
