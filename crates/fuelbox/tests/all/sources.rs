//! Source files as people save them.

use fuelbox::decode_source;

use crate::support::utf16;

const CLEAN: &str = "# ok\nprint('año €')\n";

#[test]
fn marks_line_ends_and_utf_16_make_no_difference() {
    let (crlf, marked) = (CLEAN.replace('\n', "\r\n"), format!("\u{feff}{CLEAN}"));
    for saved in [
        crlf.clone().into_bytes(),
        CLEAN.replace('\n', "\r").into_bytes(),
        marked.clone().into_bytes(),
        utf16(&marked, u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
        utf16(&crlf, u16::to_le_bytes),
    ] {
        assert_eq!(decode_source(&saved).unwrap(), CLEAN);
    }
}

#[test]
fn a_coding_line_is_honoured() {
    for (saved, wanted) in [
        (&b"# -*- coding: latin-1 -*-\n\xf1\x80"[..], "ñ\u{80}"),
        (b"#!/usr/bin/python\r\n# vim: set fileencoding=CP1252 :\r\n\x80", "€"),
        (b"# coding=shift_jis\n\x82\xa0", "あ"),
        (b"# coding: iso8859_15\n\xa4", "€"),
        (b"# coding: utf_8\n\xc3\xb1", "ñ"),
        (b"x = 1\n# coding: latin-1\n\xc3\xb1", "ñ"),
    ] {
        assert_eq!(decode_source(saved).unwrap().lines().last(), Some(wanted));
    }
}

#[test]
fn what_cannot_be_read_says_why() {
    for (saved, wanted) in [
        (&b"x = 1\ny = '\xf1'\n"[..], "line 2 is not valid UTF-8"),
        (b"# coding: klingon\n", "names klingon"),
        (b"\xff\xfe\0\0x\0\0\0", "UTF-32"),
    ] {
        assert!(decode_source(saved).unwrap_err().to_string().contains(wanted), "{wanted}");
    }
}
