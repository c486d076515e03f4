//! Replaces byte strings, in whole texts and in bodies that arrive in pieces.

use std::sync::Arc;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};

/// What is looked for, and what takes its place.
pub(crate) type Replacement = (Vec<u8>, Vec<u8>);

#[derive(Clone)]
pub(crate) struct Scrubber {
    replacements: Arc<[Replacement]>,
    searcher: AhoCorasick,
    spans_lines: bool,
}

pub(crate) struct Released {
    pub bytes: Vec<u8>,
    pub is_changed: bool,
}

impl Scrubber {
    pub fn new(replacements: impl IntoIterator<Item = Replacement>) -> Scrubber {
        let replacements: Arc<[_]> = replacements.into_iter().filter(|(from, _)| !from.is_empty()).collect();
        let searcher = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostLongest)
            // The quickest to build, which a request may have to.
            .kind(Some(AhoCorasickKind::NoncontiguousNFA))
            .build(replacements.iter().map(|(from, _)| from))
            .expect("variables and headers are far below the searcher's limit of 2 GiB");
        Scrubber { spans_lines: replacements.iter().any(|(from, _)| from.contains(&b'\n')), replacements, searcher }
    }

    /// This scrubber, with `more` to replace.
    pub fn with(&self, more: Vec<Replacement>) -> Scrubber {
        if more.is_empty() { self.clone() } else { Scrubber::new(self.replacements.iter().cloned().chain(more)) }
    }

    pub fn scrub(&self, text: &[u8]) -> Vec<u8> {
        self.scrub_start(text, text.len()).0
    }

    pub fn finds(&self, text: &[u8]) -> bool {
        self.searcher.is_match(text)
    }

    /// How much of the end of a text could be the start of a match.
    pub fn reach(&self) -> usize {
        self.searcher.max_pattern_len().saturating_sub(1)
    }

    /// Where the last line of `text` starts, unless a match could span lines.
    pub fn last_line(&self, text: &[u8]) -> Option<usize> {
        memchr::memrchr(b'\n', text).filter(|_| !self.spans_lines).map(|at| at + 1)
    }

    /// Lets go of the start of `held`, and keeps its end, since a match may go on in the next piece. None spans
    /// `boundary`. The amount kept does not depend on what is looked for, or a guest could have its guesses echoed
    /// and learn from the pauses how much of each was right.
    pub fn release(&self, held: &mut Vec<u8>, boundary: usize) -> Released {
        let (bytes, used) = self.scrub_start(held, held.len().saturating_sub(self.reach()).max(boundary));
        let is_changed = bytes != held[..used];
        held.drain(..used);
        Released { bytes, is_changed }
    }

    /// Scrubs `text` up to `end`, or past it to finish a match. Returns the result and how many bytes it stands for.
    fn scrub_start(&self, text: &[u8], end: usize) -> (Vec<u8>, usize) {
        let (mut scrubbed, mut done) = (Vec::with_capacity(end), 0);
        for found in self.searcher.find_iter(text).take_while(|found| found.start() < end) {
            scrubbed.extend_from_slice(&text[done..found.start()]);
            scrubbed.extend_from_slice(&self.replacements[found.pattern().as_usize()].1);
            done = found.end();
        }
        let end = end.max(done);
        scrubbed.extend_from_slice(&text[done..end]);
        (scrubbed, end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_body_is_scrubbed_the_same_wherever_it_is_cut() {
        let mut random = fastrand::Rng::with_seed(8);
        let mut text = |length: std::ops::Range<usize>| -> Vec<u8> {
            (0..random.usize(length)).map(|_| b"aabbc\n"[random.usize(..6)]).collect()
        };
        for round in 0..2000 {
            let (secrets, body) = ([text(1..5), text(2..7)], text(0..60));
            let scrubber = Scrubber::new(secrets.clone().map(|secret| (secret, b"#".into())));
            let whole = scrubber.scrub(&body);
            assert!(secrets.iter().all(|secret| !whole.windows(secret.len()).any(|part| part == secret)));

            let mut held = Vec::new();
            let release = |piece: &[u8]| {
                held.extend(piece);
                let boundary = scrubber.last_line(&held).unwrap_or(0);
                scrubber.release(&mut held, boundary).bytes
            };
            let mut pieces: Vec<u8> = body.chunks(1 + round % 9).flat_map(release).collect();
            pieces.extend(scrubber.scrub(&held));
            assert_eq!(pieces, whole);
        }
    }
}
