"""`cat`, `head`, `tail`, `tac`, `tee` and `wc`."""

import os
import re
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import ExitStack

from ..call import Call, command, quoted
from ..options import Options, size
from ..state import APPEND, WRITE
from ..streams import BLOCK, DEVICES, File, Stream

_UNPRINTABLE = bytes([*range(9), *range(14, 32), *range(127, 256)])


async def _copy(source: Stream, sink: Stream) -> None:
    while data := await source.read():
        await sink.write(data)


def _visible(found: re.Match[bytes]) -> bytes:
    code = found[0][0]
    low = code & 0x7F
    return b"M-" * (code > 0x7F) + (bytes([low]) if 32 <= low < 127 else b"^%c" % (low ^ 64))


@command("cat")
async def cat(call: Call) -> None:
    spec = "n,number b,number-nonblank s,squeeze-blank E,show-ends T,show-tabs v,show-nonprinting A,show-all e t u"
    options = Options(call, spec)
    flags = {name for name, _ in options.given} - {"u"}
    hidden = rb"\x00-\x08\x0b-\x1f\x7f-\xff" * bool(flags & {*"vAet"}) + rb"\t" * bool(flags & {*"TAt"})
    end = b"$\n" if flags & {*"EAe"} else b"\n"
    number = blanks = 0
    at_start = True
    for name, source in call.sources(options.operands):
        sink = call.stdout
        if source.size and source.is_same_file(sink):
            call.warn(f"{name}: input file is output file")
            continue
        if not flags:
            await _copy(source, sink)
        while flags and (lines := await source.lines()):
            output = []
            for line in lines:
                blanks = 0 if line or not at_start else blanks + 1
                if blanks > 1 and "s" in flags:
                    continue
                if at_start and (line if "b" in flags else "n" in flags):
                    number += 1
                    output.append(b"%6d\t" % number)
                at_start = not source.unterminated
                output.append(re.sub(b"[%b]" % hidden, _visible, line) if hidden else line)
                if at_start:
                    output.append(end)
            await sink.write(b"".join(output))


def _after_lines(data: bytes, count: int) -> int:
    """Return the offset at which the first `count` lines end."""
    return len(data) if count > data.count(b"\n") else len(data) - len(data.split(b"\n", count)[-1])


def _before_lines(data: bytes, count: int) -> int:
    """Return the offset at which the last `count` lines start."""
    if not count:
        return len(data)
    parts = data.removesuffix(b"\n").rsplit(b"\n", min(count, len(data)))
    return len(parts[0]) + 1 if len(parts) > count else 0


async def _pass_first(source: Stream, count: int, by_line: bool, sink: Stream | None) -> bytes:
    """Read `count` lines or bytes, write them if there is a sink, and return what was read beyond them."""
    while count and (data := await source.read()):
        cut = _after_lines(data, count) if by_line else min(count, len(data))
        count -= data.count(b"\n", 0, cut) if by_line else cut
        if sink:
            await sink.write(data[:cut])
        if not count:
            return data[cut:]
    return b""


async def _hold_last(source: Stream, count: int, by_line: bool, sink: Stream | None) -> bytes:
    """Return the last lines or bytes, and write all before them if there is a sink."""
    held: deque[tuple[bytes, int]] = deque()
    total = 0
    while data := await source.read():
        held.append((data, data.count(b"\n") if by_line else len(data)))
        total += held[-1][1]
        while total - held[0][1] > count:
            data, weight = held.popleft()
            total -= weight
            if sink:
                await sink.write(data)
    data = b"".join(data for data, _ in held)
    cut = _before_lines(data, count) if by_line else max(len(data) - count, 0)
    if sink:
        await sink.write(data[:cut])
    return data[cut:]


def _skip_to_last(file: File, count: int, by_line: bool) -> None:
    """Seek to somewhere before the last lines or bytes, so that a long file is not read whole."""
    start, at = os.lseek(file.descriptor, 0, os.SEEK_CUR), file.size or 0
    while count >= 0 and at > start and not start:
        at = os.lseek(file.descriptor, max(at - BLOCK, 0), os.SEEK_SET)
        count -= file.read_now().count(b"\n") if by_line else BLOCK
        os.lseek(file.descriptor, at, os.SEEK_SET)


async def _head_or_tail(call: Call, work: Callable[[Stream, int, bool, str], Awaitable[None]]) -> None:
    """Parse the options of `head` or `tail`, and call `work` for each input."""
    options = Options(call, "n,lines= c,bytes= q,quiet,silent v,verbose", digits="n")
    by_line = options.last_of("n", "c") != "c"
    text = options.get("n" if by_line else "c", "10")
    count = size(text.removeprefix("-"), f"number of {'lines' if by_line else 'bytes'}")
    headed = {"q": False, "v": True}.get(options.last_of("q", "v"), len(options.operands) > 1)
    gap = ""
    if call.name == "tail" and not count and text[0] != "+":
        return
    for name, source in call.sources(options.operands, "cannot open '{}' for reading", "error reading '{}'"):
        if headed:
            await call.print(f"{gap}==> {'standard input' if name == '-' else name} <==")
            gap = "\n"
        await work(source, count, by_line, text[0])


@command("head")
async def head(call: Call) -> None:
    async def work(source: Stream, count: int, by_line: bool, sign: str) -> None:
        if sign == "-":
            await _hold_last(source, count, by_line, call.stdout)
        elif (rest := await _pass_first(source, count, by_line, call.stdout)) and (source.size or not by_line):
            source.unread(rest)

    await _head_or_tail(call, work)


@command("tail")
async def tail(call: Call) -> None:
    async def work(source: Stream, count: int, by_line: bool, sign: str) -> None:
        if sign == "+":
            source.unread(await _pass_first(source, max(count - 1, 0), by_line, None))
            await _copy(source, call.stdout)
            return
        if isinstance(source, File) and source.size:
            _skip_to_last(source, count, by_line)
        await call.stdout.write(await _hold_last(source, count, by_line, None))

    if 0 < len(call.args) < 3 and re.fullmatch(r"\+[0-9]+", call.args[0]):
        call.args.insert(0, "-n")
    await _head_or_tail(call, work)


@command("tac")
async def tac(call: Call) -> None:
    for _, source in call.sources(Options(call, "").operands, "failed to open '{}' for reading", "{}: read error"):
        *lines, last = (await source.read_all()).split(b"\n")
        await call.stdout.write(last)
        await call.print_lines(lines[::-1])


@command("tee")
async def tee(call: Call) -> None:
    options, sinks = Options(call, "a,append"), [call.stdout]
    with ExitStack() as opened:
        for name in options.operands:
            try:
                sinks.append(call.shell.open(name, APPEND if "a" in options else WRITE))
                opened.callback(call.shell.release, sinks[-1])
            except OSError as error:
                call.warn(quoted(name), error)
        while data := await call.stdin.read():
            for sink in sinks:
                await sink.write(data)


async def _count(source: Stream, wanted: list[str]) -> list[int]:
    counts, in_word, column = dict.fromkeys("lwmcL", 0), False, 0
    while data := await source.read():
        counts["l"] += data.count(b"\n")
        counts["m"] = counts["c"] = counts["c"] + len(data)
        # In the C locale, a byte that cannot be printed neither starts nor ends a word, and has no width.
        if ("w" in wanted or "L" in wanted) and (data := data.translate(None, _UNPRINTABLE)):
            counts["w"] += len(data.split()) - (in_word and not data[:1].isspace())
            in_word = not data[-1:].isspace()
            if "L" in wanted:
                widths = [len(line.expandtabs()) for line in re.split(b"[\n\r\f]", b" " * column + data)]
                counts["L"], column = max(counts["L"], *widths), widths[-1]
    return [counts[name] for name in wanted]


def _width(call: Call, names: list[str]) -> int:
    """Return the width of `wc`'s columns: the digits of the total size, and at least 7 if a size is not known."""
    total, least = 0, 1
    for name in names:
        if name == "-" or name in DEVICES:
            known = call.shell.stream(DEVICES.get(name, 0)).size
        else:
            known = os.path.getsize(name) if os.path.isfile(name) else None if os.path.exists(name) else 0
        if known is None:
            least = 7
        else:
            total += known
    return max(len(str(total)), least)


@command("wc")
async def wc(call: Call) -> None:
    options = Options(call, "l,lines w,words m,chars c,bytes L,max-line-length")
    wanted, names = [name for name in "lwmcL" if name in options] or [*"lwc"], options.operands
    width = 1 if len(wanted) == 1 and len(names) < 2 else _width(call, names or ["-"])
    totals = [0] * len(wanted)

    async def show(counts: list[int], name: str) -> None:
        await call.print(" ".join([f"{count:{width}}" for count in counts] + [name] * bool(names)))

    for name in names or ["-"]:
        for _, source in call.sources([name]):
            counts = await _count(source, wanted)
            await show(counts, name)
            totals = [max(a, b) if kind == "L" else a + b for kind, a, b in zip(wanted, totals, counts, strict=True)]
        if os.path.isdir(name):
            await show([0] * len(wanted), name)
    if len(names) > 1:
        await show(totals, "total")
