//! What a create has said to servers and heard back, which tells who chose an id.

#[derive(Clone, Copy, PartialEq)]
#[cfg_attr(not(feature = "http"), expect(dead_code, reason = "only a request makes the provider speak"))]
pub(crate) enum Speaker {
    Provider,
    /// In accepting a change.
    Server,
}

/// It keeps nothing before `begin`, so other calls copy no bodies.
#[derive(Default)]
pub(crate) struct Exchanges(Option<Vec<(Speaker, String)>>);

impl Exchanges {
    pub fn begin(&mut self) {
        self.0 = Some(Vec::new());
    }

    #[cfg(feature = "http")]
    pub fn note(&mut self, speaker: Speaker, place: &[u8], body: &[u8]) {
        if let Some(all) = &mut self.0 {
            all.extend([place, body].map(|bytes| (speaker, String::from_utf8_lossy(bytes).into_owned())));
        }
    }

    pub fn first_to_say(&self, id: &str) -> Option<Speaker> {
        self.0.iter().flatten().find(|(_, text)| has_word(text, id)).map(|(speaker, _)| *speaker)
    }
}

fn has_word(text: &str, word: &str) -> bool {
    let goes_on = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_');
    let is_whole = |at: usize| !text[..at].ends_with(goes_on) && !text[at + word.len()..].starts_with(goes_on);
    text.match_indices(word).any(|(at, _)| is_whole(at))
}
