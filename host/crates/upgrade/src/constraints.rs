//! The `version` argument of `required_providers`. Its `~>` and its bare versions differ from those of semver.

use anyhow::{Context, Result, ensure};
use semver::Version;

/// Whether `version` meets every constraint. A pre-release must be asked for exactly.
pub fn allow(constraints: &[&str], version: &Version) -> Result<bool> {
    let (mut allowed, mut is_named) = (true, false);
    for part in constraints.iter().flat_map(|text| text.split(',')).map(str::trim).filter(|part| !part.is_empty()) {
        let met = meets(part, version).with_context(|| format!("{part:?} is not a version constraint"))?;
        allowed &= met;
        is_named |= met && !part.starts_with(['<', '>', '~', '!']);
    }
    Ok(allowed && (version.pre.is_empty() || is_named))
}

fn meets(constraint: &str, version: &Version) -> Result<bool> {
    let (operator, bound) = constraint.split_at(constraint.find(|c: char| c.is_ascii_digit()).unwrap_or(0));
    let (numbers, suffix) = bound.split_at(bound.find(['-', '+']).unwrap_or(bound.len()));
    let given = numbers.split('.').count();
    ensure!(given <= 3, "it has over three numbers");
    let bound = Version::parse(&format!("{numbers}{}{suffix}", ".0".repeat(3 - given)))?;
    let order = version.cmp_precedence(&bound);
    Ok(match operator.trim_end_matches([' ', 'v']) {
        "" | "=" => order.is_eq(),
        "!=" => order.is_ne(),
        ">" => order.is_gt(),
        ">=" => order.is_ge(),
        "<" => order.is_lt(),
        "<=" => order.is_le(),
        "~>" => order.is_ge() && version.major == bound.major && (given < 3 || version.minor == bound.minor),
        _ => anyhow::bail!("its operator is unknown"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn constraints_read_as_in_the_clis() {
        let versions = ["1.2.0", "1.2.5", "1.9.0", "2.0.0-rc.1", "2.0.0"];
        let allowed = |text| versions.map(|version| u8::from(allow(&[text], &version.parse().unwrap()).unwrap()));
        assert_eq!(allowed(""), [1, 1, 1, 0, 1]);
        assert_eq!(allowed("1.2"), [1, 0, 0, 0, 0]);
        assert_eq!(allowed("~> 1.2"), [1, 1, 1, 0, 0]);
        assert_eq!(allowed("~>1.2.1"), [0, 1, 0, 0, 0]);
        assert_eq!(allowed(">= 1.2.1, != 1.9.0"), [0, 1, 0, 0, 1]);
        assert_eq!(allowed("= 2.0.0-rc.1"), [0, 0, 0, 1, 0]);
        assert!(allow(&["^1"], &Version::new(1, 0, 0)).is_err());
    }
}
