//! The files of one package, as they will be compiled.

use std::collections::BTreeMap;
use std::fs;

use anyhow::{Context, Result, bail, ensure};

use super::packages::{Package, System, Variant};

#[derive(Clone)]
pub struct Sources<'a> {
    pub package: &'a Package,
    pub variant: &'a Variant,
    /// Each Go file by name, with its text if that is not the original.
    pub files: BTreeMap<String, Option<Vec<u8>>>,
    /// The packages of the bridge that it reaches by go:linkname.
    pub calls: Vec<String>,
}

impl<'a> Sources<'a> {
    pub fn new(package: &'a Package, variant: &'a Variant) -> Sources<'a> {
        let files = variant.go_files.iter().map(|name| (name.clone(), None)).collect();
        Sources { package, variant, files, calls: Vec::new() }
    }

    /// An edit to a file that Go leaves out would match, and do nothing.
    fn bytes(&self, name: &str) -> Result<Vec<u8>> {
        let path = self.package.dir.join(name);
        match self.files.get(name).with_context(|| format!("{name} is not compiled"))? {
            Some(changed) => Ok(changed.clone()),
            None => fs::read(&path).with_context(|| format!("cannot read {}", path.display())),
        }
    }

    fn text(&self, name: &str) -> Result<String> {
        String::from_utf8(self.bytes(name)?).with_context(|| format!("{name} is not UTF-8"))
    }

    pub fn holds(&self, wanted: &str) -> bool {
        self.files.keys().any(|name| self.text(name).is_ok_and(|text| text.contains(wanted)))
    }

    pub fn take(&mut self, name: &str) -> Result<()> {
        ensure!(self.package.all_files().any(|file| file == name), "it has no {name}");
        self.files.insert(name.into(), None);
        Ok(())
    }

    pub fn remove(&mut self, name: &str) -> Result<()> {
        self.files.remove(name).map(drop).with_context(|| format!("{name} is not compiled"))
    }

    /// As a file of this package, whichever one `text` names.
    pub fn add(&mut self, name: &str, text: &[u8]) -> Result<()> {
        let text = str::from_utf8(text)?;
        let clause = text.lines().find(|line| line.starts_with("package ")).context("it names no package")?;
        let ours = text.replacen(&format!("{clause}\n"), &format!("package {}\n", self.package.name), 1);
        self.files.insert(name.into(), Some(ours.into()));
        Ok(())
    }

    /// Leaves the one line that gives a variable its value until after a snapshot. `variable` is its name and its type.
    pub fn postpone(&mut self, variable: &str) -> Result<()> {
        let (name, kind) = variable.split_once(' ').context("a type is missing")?;
        let mut found = Vec::new();
        for file in self.files.keys() {
            let text = self.text(file)?;
            let declarations = text.lines().filter_map(|line| {
                let rest = line.strip_prefix("var ").or(line.strip_prefix('\t'))?.strip_prefix(name)?;
                Some((file.clone(), line.to_owned(), rest.trim_start().strip_prefix("= ")?.to_owned()))
            });
            found.extend(declarations.filter(|(.., value)| !value.ends_with(['{', '(', ',']) && !value.contains("//")));
        }
        let [(file, line, value)] = &found[..] else { bail!("{} lines give {name} a value", found.len()) };
        let guarded = format!("func() (it {kind}) {{ if !tfwasmIsRecording() {{ it = {value} }}; return }}()");
        let text = self.text(file)?.replacen(&format!("\n{line}"), &format!("\n{}", line.replace(value, &guarded)), 1);
        let later = format!("\nfunc init() {{ tfwasmAfresh(func() {{ {name} = {value} }}) }}\n");
        self.files.insert(file.clone(), Some((text + &later).into()));
        Ok(())
    }

    pub fn edit(&mut self, name: &str, old: &str, new: &str, expected: usize) -> Result<()> {
        let text = self.text(name)?;
        let found = text.matches(old).count();
        ensure!(found == expected, "{name} holds `{old}` {found} times, and not {expected}");
        self.files.insert(name.into(), Some(text.replace(old, new).into()));
        Ok(())
    }

    /// Renames `function`, which may have a receiver before it, from `name` to `stockName`.
    pub fn set_aside(&mut self, function: &str) -> Result<()> {
        let (receiver, name) = function.split_at(function.rfind(' ').map_or(0, |space| space + 1));
        let renamed = format!("\nfunc {receiver}stock{}{}(", name[..1].to_uppercase(), &name[1..]);
        let declaration = format!("\nfunc {function}(");
        let declares = |file: &&String| self.text(file).is_ok_and(|text| text.contains(&declaration));
        let Some(file) = self.files.keys().find(declares).cloned() else { bail!("it does not declare {function}") };
        self.edit(&file, &declaration, &renamed, 1)
    }

    /// Whether it has other files than Go would choose. Of a package that only Linux imports, that is not known for sure.
    pub fn is_adapted(&self) -> bool {
        let is_for_a_system =
            |name: &String| name.contains("_linux") || constraints(&self.package.text(name)).count() > 0;
        self.variant.system != System::Wasi
            && (self.package.variant(System::Wasi).is_some() || self.variant.go_files.iter().any(is_for_a_system))
    }

    /// Whether Go, left alone, would compile this file as it is.
    pub fn is_stock(&self, name: &str) -> bool {
        matches!(self.files.get(name), Some(None)) && !self.is_foreign(name)
    }

    fn is_foreign(&self, name: &str) -> bool {
        self.package.variant(System::Wasi).is_none_or(|own| own.go_files.iter().all(|file| file != name))
    }

    /// The name and text under which Go compiles a file for wasip1, whichever system it is meant for.
    pub fn compiled(&self, name: &str) -> Result<(String, Vec<u8>)> {
        match self.is_foreign(name) {
            // Go reads a system from the last words before a name's first dot.
            true => Ok((name.replacen('.', "_.", 1), unconstrained(&self.text(name)?).into())),
            false => Ok((name.into(), self.bytes(name)?)),
        }
    }
}

/// The lines of build constraints, with their numbers.
pub fn constraints(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let head =
        text.trim_start_matches('\u{feff}').lines().enumerate().take_while(|(_, it)| !it.starts_with("package "));
    head.filter(|(_, line)| ["//go:build", "// +build", "//+build"].iter().any(|start| line.starts_with(start)))
}

/// A release in a constraint also sets the file's version of the language, so that stays.
fn unconstrained(text: &str) -> String {
    let mut lines: Vec<_> = text.lines().map(String::from).collect();
    for (number, line) in constraints(text) {
        let release = line.split([' ', '(', ')']).find(|word| word.starts_with("go1."));
        let release = release.filter(|_| line.starts_with("//go:build") && !line.contains("|| go1."));
        lines[number] = release.map_or("//".into(), |release| format!("//go:build wasip1 && {release}"));
    }
    lines.join("\n") + "\n"
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_file(text: &str, test: impl FnOnce(Sources)) {
        let dir = tempfile::tempdir().unwrap();
        ["a.go", "b_linux.go"].iter().for_each(|name| fs::write(dir.path().join(name), text).unwrap());
        let own = Variant {
            go_files: vec!["a.go".into()],
            ignored_go_files: vec!["b_linux.go".into()],
            ..Variant::default()
        };
        let package = Package { dir: dir.path().into(), variants: vec![own], ..Package::default() };
        test(Sources::new(&package, &package.variants[0]));
    }

    #[test]
    fn an_edit_must_match_a_compiled_file_as_often_as_it_says() {
        with_file("one one two", |sources| {
            let edit = |name, old, count| {
                let mut sources = sources.clone();
                sources.edit(name, old, "1", count).map_or_else(|why| why.to_string(), |()| sources.text(name).unwrap())
            };
            assert_eq!(edit("a.go", "two", 1), "one one 1");
            assert_eq!(edit("a.go", "one", 2), "1 1 two");
            assert_eq!(edit("a.go", "one", 1), "a.go holds `one` 2 times, and not 1");
            assert_eq!(edit("a.go", "three", 1), "a.go holds `three` 0 times, and not 1");
            assert_eq!(edit("b_linux.go", "two", 1), "b_linux.go is not compiled");
        });
    }

    #[test]
    fn an_override_renames_one_declaration() {
        with_file("\nfunc (t T) run() { run() }\nfunc run() {}", |mut sources| {
            sources.set_aside("run").unwrap();
            assert_eq!(sources.text("a.go").unwrap(), "\nfunc (t T) run() { run() }\nfunc stockRun() {}");
            sources.set_aside("(t T) run").unwrap();
            assert!(sources.text("a.go").unwrap().starts_with("\nfunc (t T) stockRun() { run() }"));
            assert_eq!(sources.set_aside("ru").unwrap_err().to_string(), "it does not declare ru");
        });
    }

    #[test]
    fn another_systems_file_keeps_its_lines_and_its_language() {
        let text = "\u{feff}//go:build linux && go1.22\r\n// +build linux\r\n\r\npackage a\r\n//go:build text";
        with_file(text, |mut sources| {
            sources.take("b_linux.go").unwrap();
            let expected = "//go:build wasip1 && go1.22\n//\n\npackage a\n//go:build text\n";
            assert_eq!(sources.compiled("b_linux.go").unwrap(), ("b_linux_.go".into(), expected.into()));
            assert_eq!(sources.compiled("a.go").unwrap(), ("a.go".into(), text.into()));
        });
    }
}
