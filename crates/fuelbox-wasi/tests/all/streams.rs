//! The standard streams, arguments and exit.

use std::io::{Write, pipe};
use std::sync::mpsc;
use std::time::Duration;

use fuelbox_wasi::{CALLS, Sink, Stdin, Stop, Stream, Turn};

use crate::guest::*;

#[test]
fn output_keeps_exactly_what_fits() {
    let (sender, seen) = mpsc::channel();
    let sink: Sink =
        Box::new(move |stream, bytes, _| sender.send((stream, bytes.to_vec())).map_err(|_| Stop::Cancelled));
    let mut guest = Guest::with(Turn { output_limit: 10, sink: Some(sink), ..turn() });
    guest.write(1, "one").unwrap();
    assert_eq!(seen.try_recv(), Ok((Stream::Stdout, b"one".into())));
    guest.world.charge_output(2).unwrap();
    assert_eq!(guest.write(2, "too much"), Err(Failure::Stop(Stop::Output)));
    let report = guest.finish();
    assert_eq!((&report.stdout[..], &report.stderr[..]), (&b"one"[..], &b"too m"[..]));
    assert_eq!(Vec::from_iter(seen), [(Stream::Stderr, b"too m".into())]);
}

#[test]
fn output_may_reach_its_limit() {
    let mut guest = Guest::with(Turn { output_limit: 2, ..turn() });
    assert_eq!(guest.write(1, "ab"), Ok(()));
    assert_eq!(guest.world.write_stream(Stream::Stdout, b"c"), Err(Stop::Output));
}

#[test]
fn nothing_is_a_terminal() {
    let mut guest = Guest::new();
    for fd in [0, 1, 2, guest.open("dev/null", "rw").unwrap()] {
        guest.call("fd_fdstat_get", &[fd, OUT]).unwrap();
        let (is_device, can_seek) = (guest.memory[0] == 2, guest.number(OUT + 8) & 4 != 0);
        assert!(!is_device || can_seek);
    }
    assert_eq!(guest.seek(1, 0, 1), Err(ESPIPE));
    assert_eq!(guest.read(1, 1), Err(EBADF));
    assert_eq!(guest.write(0, "x"), Err(EBADF));
}

#[test]
fn whole_input_is_a_regular_file() {
    let mut guest = Guest::with(Turn { stdin: Stdin::Bytes((*b"abcdef").into()), ..turn() });
    assert_eq!(guest.fstat(0).map(|stat| (stat.kind, stat.size)), Ok((FILE, 6)));
    assert_eq!(guest.read(0, 2).unwrap(), b"ab");
    assert_eq!(guest.seek(0, -1, 2), Ok(5));
    assert_eq!(guest.read(0, 9).unwrap(), b"f");
    assert_eq!(guest.read(0, 9).unwrap(), b"");
}

#[test]
fn a_reader_is_read_only_as_far_as_the_program_asks() {
    let (mut reader, mut writer) = pipe().unwrap();
    let mut guest =
        Guest::with(Turn { stdin: Stdin::Reader(Box::new(reader.try_clone().unwrap())), ..turn() });
    writer.write_all(b"abcdef").unwrap();
    drop(writer);
    assert_eq!(guest.read(0, 2).unwrap(), b"ab");
    assert_eq!(guest.seek(0, 0, 1), Err(ESPIPE));
    assert_eq!(std::io::read_to_string(&mut reader).unwrap(), "cdef");
    assert_eq!(guest.read(0, 2).unwrap(), b"");
}

#[test]
fn waiting_for_input_ends_at_the_deadline() {
    let (reader, _writer) = pipe().unwrap();
    let watch = watch(Duration::from_millis(100));
    let mut guest = Guest::with(Turn { stdin: Stdin::Reader(Box::new(reader)), watch, ..turn() });
    assert_eq!(guest.read(0, 1), Err(Failure::Stop(Stop::Timeout)));
}

#[test]
fn a_redirected_stream_is_fresh_in_the_next_turn() {
    let mut guest = Guest::new();
    let log = guest.open("workspace/log", "wc").unwrap();
    guest.call("fd_renumber", &[log, 1]).unwrap();
    guest.write(1, "to the file").unwrap();
    assert_eq!(guest.close(log), Err(EBADF));
    assert_eq!(guest.next_turn().files["log"].to_vec(), b"to the file");
    guest.write(1, "to the stream").unwrap();
    assert_eq!(guest.finish().stdout, b"to the stream");
}

#[test]
fn arguments_and_environment_are_the_turn_s() {
    let (args, env) = (vec!["prog".into(), "é".into()], vec![("K".into(), "v".into())]);
    let mut guest = Guest::with(Turn { args, env, ..turn() });
    for (call, count, bytes) in [("args", 2, "prog\0é\0"), ("environ", 1, "K=v\0")] {
        guest.call(&format!("{call}_sizes_get"), &[OUT, OUT + 4]).unwrap();
        assert_eq!((guest.count(OUT), guest.count(OUT + 4)), (count, bytes.len() as u64));
        guest.call(&format!("{call}_get"), &[OUT, BUFFER]).unwrap();
        assert!(guest.memory[guest.count(OUT) as usize..].starts_with(bytes.as_bytes()));
    }
    assert_eq!(guest.call("args_get", &[OUT, MB - 1]), Err(EFAULT));
}

#[test]
fn a_program_can_exit_but_has_no_sockets() {
    assert_eq!(CALLS.len(), 46);
    assert_eq!(
        Vec::from_iter(CALLS.iter().filter(|call| !call.returns).map(|call| call.name)),
        ["proc_exit"]
    );
    let mut guest = Guest::new();
    assert_eq!(guest.call("sock_accept", &[3, 0, OUT]), Err(ENOTSOCK));
    assert_eq!(guest.call("sock_shutdown", &[9, 0]), Err(EBADF));
    assert_eq!(guest.call("proc_exit", &[3]), Err(Failure::Stop(Stop::Exit(3))));
}
