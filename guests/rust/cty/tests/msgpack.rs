use tfwasm_cty::msgpack::{Malformed, NULL, Reader, Token};
use tfwasm_cty::unknown;

#[test]
fn each_family_is_read_at_its_narrowest_and_widest() {
    let cases: [(&[u8], Token); 18] = [
        (&[NULL], Token::Nil),
        (&unknown::PLAIN, Token::Ext(0, &[0])),
        (b"\xcc\xff", Token::Integer(255)),
        (b"\xcf\xff\xff\xff\xff\xff\xff\xff\xff", Token::Integer(u64::MAX.into())),
        (b"\xd0\x80", Token::Integer(-128)),
        (b"\xd3\x80\0\0\0\0\0\0\0", Token::Integer(i64::MIN.into())),
        (b"\xca\x3f\0\0\0", Token::Float(0.5)),
        (b"\xd9\x01a", Token::Str(b"a")),
        (b"\xdb\0\0\0\x01a", Token::Str(b"a")),
        (b"\xc4\x01a", Token::Bin(b"a")),
        (b"\xc6\0\0\0\x01a", Token::Bin(b"a")),
        (b"\xdc\x01\0", Token::Array(256)),
        (b"\xdd\0\x01\0\0", Token::Array(65536)),
        (b"\xde\x01\0", Token::Map(256)),
        (b"\xdf\0\x01\0\0", Token::Map(65536)),
        (b"\xd8\x0c0123456789abcdef", Token::Ext(12, b"0123456789abcdef")),
        (b"\xc7\x01\x0ca", Token::Ext(12, b"a")),
        (b"\xc9\0\0\0\x01\x0ca", Token::Ext(12, b"a")),
    ];
    for (bytes, token) in cases {
        assert_eq!(Reader(bytes).spelled_token(), Ok((token, bytes)));
        assert_eq!(Reader(&bytes[..bytes.len() - 1]).token(), Err(Malformed::CutOff));
    }
    assert_eq!(Reader(b"\xc1").token(), Err(Malformed::ReservedMarker));
}
