//! Replaces byte strings, in whole texts and in bodies that arrive in pieces.

use std::sync::Arc;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};

/// What is looked for, and what takes its place.
pub(crate) type Replacement = (Vec<u8>, Vec<u8>);

#[derive(Clone)]
pub(crate) struct Scrubber {
    replacements: Arc<[Replacement]>,
    searcher: AhoCorasick,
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
        Scrubber { replacements, searcher }
    }

    /// This scrubber, with `more` to replace.
    pub fn with(&self, more: Vec<Replacement>) -> Scrubber {
        if more.is_empty() { self.clone() } else { Scrubber::new(self.replacements.iter().cloned().chain(more)) }
    }

    pub fn scrub(&self, text: &[u8]) -> Vec<u8> {
        self.scrub_start(text, text.len()).0
    }

    /// Holds back the end of each piece, since a match may span two. The amount does not depend on the text, or a
    /// guest could have its guesses echoed and learn from the pauses how much of each was right.
    pub fn scrub_piece(&self, held: &mut Vec<u8>, piece: &[u8]) -> Vec<u8> {
        held.extend_from_slice(piece);
        let longest = self.searcher.max_pattern_len().max(1);
        let (scrubbed, used) = self.scrub_start(held, held.len().saturating_sub(longest - 1));
        held.drain(..used);
        scrubbed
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
            (0..random.usize(length)).map(|_| random.u8(b'a'..=b'c')).collect()
        };
        for round in 0..2000 {
            let (secrets, body) = ([text(1..5), text(2..7)], text(0..60));
            let scrubber = Scrubber::new(secrets.clone().map(|secret| (secret, b"#".into())));
            let whole = scrubber.scrub(&body);
            assert!(secrets.iter().all(|secret| !whole.windows(secret.len()).any(|part| part == secret)));

            let mut held = Vec::new();
            let mut pieces: Vec<u8> =
                body.chunks(1 + round % 9).flat_map(|piece| scrubber.scrub_piece(&mut held, piece)).collect();
            pieces.extend(scrubber.scrub(&held));
            assert_eq!(pieces, whole);
        }
    }
}
