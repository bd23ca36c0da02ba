"""Forms in which two floats leave in some disguise and come back unchanged.

Only the subject makes the trip. The reference copies them.
"""

from dataclasses import dataclass

from .scope import Form, Scope, sided
from .syntax import Statement


@dataclass(frozen=True)
class Trip:
    """A class, with the names of `Widths` in raw.h, that takes `sent[2]` and fills `back[2]`.

    In `send` and `receive`, EACH starts a loop of `i` over the two.
    """

    members: str
    send: str
    receive: str


def _declare(s: Scope, trip: Trip, kind: str) -> str:
    carrier = s.name("Carrier")
    each = f"for (int i = 0; i < {s.pick('2', 'size / 4')}; i++)"
    lines = (
        f"namespace {{\nstruct {carrier} : Widths<{kind}> {{\n{trip.members}",
        f"{s.pick('', '', 'NOINLINE ')}void send(Float *sent) {{\n{trip.send}\n}}",
        f"{s.pick('', '', 'NOINLINE ')}void receive(Float *back) {{\n{trip.receive}\n}}",
        "};\n}",
    )
    s.declare(sided("\n".join(lines).replace("EACH", each)))
    return carrier


def _travel(s: Scope, *trips: Trip) -> Statement:
    kind = s.float_type()
    carrier = _declare(s, s.pick(*trips), kind)
    create, destroy = s.pick(
        (f"{carrier} carrier;", ""),
        (f"{carrier} carrier;", ""),
        (f"static {carrier} carrier;", ""),
        (f"{carrier} &carrier = *new {carrier};", "\ndelete &carrier;"),
    )
    before = s.pick("", "", " = {}", f" = {{{kind}($r), {kind}($r)}}")
    return s.code(
        f"{{\n{kind} sent[2] = {{{kind}($e), {kind}($e)}}, back[2]{before};",
        sided(f"{create}\ncarrier.send(sent);"),
        s.sealed().block(1) if s.chance(0.4) else [],
        sided(f"carrier.receive(back);{destroy}", "back[0] = sent[0], back[1] = sent[1];"),
        f"$l += 0.4 * real(back[0]) * (real(back[1]) + {s.pick('$r', 'real(sent[0])')});\n}}",
    )


def moved_in_pieces(s: Scope) -> Statement:
    piece = s.pick("Unsigned<1>", "Unsigned<2>", "Half", "Bits", "Bits", "Pair")
    members = f"using Piece = {piece};\nstatic constexpr int count = sizeof(Pair) / sizeof(Piece);"
    every = f"for (int i = 0; i < {s.pick('count', 'count * size / 8')}; i++)"
    return _travel(
        s,
        Trip(
            f"{members}\nPiece held[count];",
            f"Piece raw[count];\nmemcpy(raw, sent, sizeof raw);\n{every} held[i] = raw[i];",
            "memcpy(back, held, sizeof held);",
        ),
        Trip(
            f"{members}\nPiece held[count], turned[count];",
            f"memcpy(held, sent, sizeof held);\n{every} turned[i] = held[count - 1 - i];",
            f"{every} held[i] = turned[count - 1 - i];\nmemcpy(back, held, sizeof held);",
        ),
        Trip(
            f"{members}\nunion {{ Float values[2]; Piece pieces[count]; }} from, to;",
            "EACH from.values[i] = sent[i];",
            f"{every} to.pieces[i] = from.pieces[i];\nEACH back[i] = to.values[i];",
        ),
        Trip(
            f"using Piece = {s.pick('Unsigned<2>', 'Half', 'Bits', 'Bits')};\n"
            "static constexpr int count = sizeof(Pair) / sizeof(Piece);\n"
            "using Packet [[gnu::vector_size(sizeof(Pair))]] = Piece;\nPiece held[count];",
            f"Packet packet;\nmemcpy(&packet, sent, sizeof packet);\n{every} held[i] = packet[i];",
            f"Packet packet = {{}};\n{every} packet[i] = held[i];\n"
            "memcpy(back, &packet, sizeof packet);",
        ),
        Trip(
            f"{members}\nstruct Cell {{ char tag; Piece piece; }} cells[count];",
            f"{every} {{\nCell cell = {{char(i)}};\n"
            "memcpy(&cell.piece, (char *)sent + i * sizeof(Piece), sizeof(Piece));\n"
            "cells[i] = cell;\n}",
            f"{every}\n"
            "memcpy((char *)back + cells[i].tag * sizeof(Piece), &cells[i].piece, sizeof(Piece));",
        ),
    )


def moved_whole(s: Scope) -> Statement:
    return _travel(
        s,
        Trip(
            f"{s.pick('', 'volatile ')}Bits held[2];",
            "EACH held[i] = BITS(sent[i]);",
            "EACH back[i] = NUMBER(held[i]);",
        ),
        Trip(
            "Bits first, second;",
            "first = BITS(sent[size == 8]), second = BITS(sent[size != 8]);",
            "EACH back[i] = NUMBER((i == 1) == (size == 8) ? first : second);",
        ),
        Trip(
            "struct Message { int tag; Bits payload; } held[2];\n"
            "NOINLINE static Message relay(Message message) { message.tag++; return message; }",
            "EACH held[i] = relay({i - 1, BITS(sent[i])});",
            "EACH back[held[i].tag] = NUMBER(held[i].payload);",
        ),
    )


def split_and_joined(s: Scope) -> Statement:
    return _travel(
        s,
        Trip(
            "Half low[2], high[2];",
            "EACH low[i] = Half(BITS(sent[i])), high[i] = Half(BITS(sent[i]) >> width / 2);",
            "EACH back[i] = NUMBER(Bits(high[i]) << width / 2 | low[i]);",
        ),
        Trip(
            "Half halves[4];",
            "memcpy(halves, sent, sizeof halves);",
            "EACH back[i] = NUMBER(halves[2 * i] | Bits(halves[2 * i + 1]) << width / 2);",
        ),
        Trip(
            "Pair both;",
            "both = Pair(BITS(sent[1])) << width | BITS(sent[0]);",
            s.pick(
                "back[0] = NUMBER(both), back[1] = NUMBER(both >> width);",
                "memcpy(back, &both, sizeof both);",
            ),
        ),
    )


# Each does something to the integer #, and undoes it.
SCRAMBLES = (
    ("# + 12345", "NUMBER(# - 12345)"),
    ("# ^ 0x5a5a5a5a", "NUMBER(# ^ 0x5a5a5a5a)"),
    ("# ^ size", "NUMBER(# ^ 8)"),
    ("~#", "NUMBER(~#)"),
    ("-#", "NUMBER(-#)"),
    ("# * 3", "NUMBER(# * Bits(0xaaaaaaaaaaaaaaab))"),
    ("# << 7 | # >> (width - 7)", "NUMBER(# >> 7 | # << (width - 7))"),
    ("__builtin_bswap64(#) >> (64 - width)", "NUMBER(__builtin_bswap64(#) >> (64 - width))"),
    ("# ^ (-(# >> (width - 1)) | sign)", "NUMBER(# ^ (((# >> (width - 1)) - 1) | sign))"),
    ("# ^ sign", "-NUMBER(#)"),
)


def scrambled_bits(s: Scope) -> Statement:
    do, undo = s.pick(*SCRAMBLES)
    receive = f"EACH back[i] = {undo.replace('#', 'held[i]')};"
    in_place = f"memcpy(held, sent, sizeof held);\nEACH held[i] = {do.replace('#', 'held[i]')};"
    return _travel(
        s,
        Trip("Bits held[2];", f"EACH held[i] = {do.replace('#', 'BITS(sent[i])')};", receive),
        Trip("Bits held[2];", in_place, receive),
        Trip(
            "union { Float values[2]; Half halves[4]; } all;",
            "EACH all.values[i] = sent[i];\nEACH all.halves[2 * i + 1] ^= sign >> width / 2;",
            "EACH back[i] = -all.values[i];",
        ),
        Trip(
            "Unsigned<1> bytes[2][sizeof(Bits)];",
            "EACH for (int at = 0; at < width; at += 8) bytes[i][at / 8] = BITS(sent[i]) >> at;",
            "EACH {\nBits bits = 0;\n"
            "for (int at = 0; at < width; at += 8) bits += Bits(bytes[i][at / 8]) << at;\n"
            "back[i] = NUMBER(bits);\n}",
        ),
        Trip(
            "Bits first, second;",
            "first = BITS(sent[1]), second = BITS(sent[0]) ^ first;",
            "back[0] = NUMBER(first ^ second), back[1] = NUMBER(first);",
        ),
        Trip(
            "Bits held[2];",
            f"EACH held[i] = 0, __atomic_fetch_{s.pick('or', 'xor', 'add')}"
            "(held + i, BITS(sent[i]), __ATOMIC_RELAXED);",
            "EACH back[i] = NUMBER(held[i]);",
        ),
    )


def through_assembly(s: Scope) -> Statement:
    return _travel(
        s,
        Trip(
            "Bits held[2];",
            'EACH asm("" : "=r"(held[i]) : "0"(BITS(sent[i])));',
            "EACH back[i] = NUMBER(held[i]);",
        ),
        Trip("Float *held;", 'asm("" : "=r"(held) : "0"(sent));', "EACH back[i] = held[i];"),
    )


def through_text(s: Scope) -> Statement:
    write = f'EACH snprintf(text[i], 40, "{s.pick("%a", "%.17g")}", sent[i]);'
    scan = "EACH {\ndouble value = back[i] = 0;\n#;\nback[i] = value;\n}"
    return _travel(
        s,
        Trip("char text[2][40];", write, "EACH back[i] = strtod(text[i], nullptr);"),
        Trip("char text[2][40];", write, scan.replace("#", 'sscanf(text[i], "%lf", &value)')),
        Trip(
            "FILE *file;",
            'file = tmpfile();\nEACH fprintf(file, "%a ", sent[i]);\nrewind(file);',
            scan.replace("#", 'fscanf(file, "%lf", &value)') + "\nfclose(file);",
        ),
        Trip(
            "FILE *file;",
            "file = tmpfile();\nfwrite(sent, sizeof(Float), 2, file);\nrewind(file);",
            "fread(back, sizeof(Float), 2, file);\nfclose(file);",
        ),
    )


def disguised_pointer(s: Scope) -> Statement:
    do, undo = s.pick(
        ("#", "#"),
        ("# >> 2", "# << 2"),
        ("~#", "~#"),
        ("# | 1", "# & ~1ul"),
        ("# ^ word(this)", "# ^ word(this)"),
        ("# - word(this)", "# + word(this)"),
        ("# * size", "# / 8"),
    )
    hidden = Trip(
        f"{s.pick('', 'volatile ')}word handle;",
        f"handle = {do.replace('#', 'word(sent)')};",
        f"EACH back[i] = ((Float *)({undo.replace('#', 'handle')}))[i];",
    )
    return _travel(
        s,
        *[hidden] * 4,
        Trip(
            "unsigned low, high;",
            "low = word(sent), high = word(sent) >> 32;",
            "EACH back[i] = ((Float *)(word(high) << 32 | low))[i];",
        ),
        Trip(
            "double address;",
            "address = word(sent);",
            "EACH back[i] = ((Float *)word(address))[i];",
        ),
        Trip(
            "char text[40];",
            'snprintf(text, 40, "%p", sent);',
            'Float *found;\nsscanf(text, "%p", &found);\nEACH back[i] = found[i];',
        ),
        Trip(
            "Float *held;",
            "held = nullptr;\n__atomic_exchange_n(&held, sent, __ATOMIC_ACQ_REL);",
            "Float *found = __atomic_exchange_n(&held, nullptr, __ATOMIC_ACQ_REL);\n"
            "EACH back[i] = found[i];",
        ),
    )


FORMS = (
    Form(moved_in_pieces, 4),
    Form(moved_whole, 2),
    Form(split_and_joined, 2),
    Form(scrambled_bits, 3, refusable=True),
    Form(through_assembly, 0.5, refusable=True),
    Form(through_text, 1.5, refusable=True),
    Form(disguised_pointer, 2, refusable=True),
)
