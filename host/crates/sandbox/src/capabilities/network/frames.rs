//! Finds where messages end, in protocols that give each one's length before it.

#[derive(Clone, Copy)]
pub(crate) enum Framing {
    Tls,
    Grpc,
    WebSocket,
}

pub(crate) struct Frames {
    framing: Framing,
    header: Vec<u8>,
    remaining: u64,
}

impl Frames {
    pub fn new(framing: Framing) -> Frames {
        Frames { framing, header: Vec::new(), remaining: 0 }
    }

    /// Takes the next piece of the stream. Returns where in it the last message ends, if any does.
    pub fn follow(&mut self, piece: &[u8]) -> Option<usize> {
        let (mut at, mut last_end) = (0, None);
        while at < piece.len() {
            if self.remaining > 0 {
                let skipped = self.remaining.min((piece.len() - at) as u64);
                (at, self.remaining) = (at + skipped as usize, self.remaining - skipped);
            } else {
                self.header.push(piece[at]);
                at += 1;
                if let Some(length) = self.length() {
                    self.header.clear();
                    self.remaining = length;
                }
            }
            last_end = self.is_between_messages().then_some(at).or(last_end);
        }
        last_end
    }

    pub fn is_between_messages(&self) -> bool {
        self.remaining == 0 && self.header.is_empty()
    }

    /// `None` until the header is whole.
    fn length(&self) -> Option<u64> {
        let field = match (self.framing, &self.header[..]) {
            (Framing::Tls, [_, _, _, field @ ..]) if field.len() == 2 => field,
            (Framing::Grpc, [_, field @ ..]) if field.len() == 4 => field,
            // A server masks nothing, so no key follows.
            (Framing::WebSocket, [_, short]) if short & 127 < 126 => return Some((short & 127).into()),
            (Framing::WebSocket, [_, short, field @ ..])
                if matches!((short & 127, field.len()), (126, 2) | (127, 8)) =>
            {
                field
            }
            _ => return None,
        };
        Some(field.iter().fold(0, |length, &byte| length << 8 | u64::from(byte)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_end_at_the_same_places_wherever_the_stream_is_cut() {
        let mut random = fastrand::Rng::with_seed(15);
        for framing in [Framing::Tls, Framing::Grpc, Framing::WebSocket].repeat(30) {
            let (mut stream, mut ends) = (Vec::new(), Vec::new());
            for _ in 0..8 {
                let length = random.choice([0, 1, 125, 126, 300]).unwrap();
                let [.., high, low] = usize::to_be_bytes(length);
                stream.extend(match framing {
                    Framing::Tls => vec![23, 3, 3, high, low],
                    Framing::Grpc => vec![0, 0, 0, high, low],
                    Framing::WebSocket if length < 126 => vec![130, low],
                    Framing::WebSocket if random.bool() => vec![130, 126, high, low],
                    Framing::WebSocket => vec![130, 127, 0, 0, 0, 0, 0, 0, high, low],
                });
                stream.extend((0..length).map(|_| random.u8(..)));
                ends.push(stream.len());
            }
            let (mut frames, size) = (Frames::new(framing), random.usize(1..200));
            for (index, piece) in stream.chunks(size).enumerate() {
                let start = index * size;
                let expected = ends.iter().rfind(|end| (start + 1..=start + piece.len()).contains(end));
                assert_eq!(frames.follow(piece), expected.map(|end| end - start));
            }
        }
    }
}
