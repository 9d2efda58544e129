import copy
import errno
import signal
import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest

import cascade


@pytest.fixture
def saved(sentences, tmp_path):
    model = cascade.Cascade("3/3R", clusters=2).fit(
        sentences, epochs=2, valid=sentences[:9], keep=[1]
    )
    model.save(tmp_path / "m.cascade")
    return model, tmp_path / "m.cascade"


def sealed(data):
    return bytes(data[:-4]) + struct.pack("<I", zlib.crc32(data[:-4]))


def test_a_loaded_model_is_the_saved_one(saved, sentences, same_bits):
    model, path = saved
    for other in (cascade.load(path), copy.deepcopy(model)):
        same_bits(other, model)
        same_bits(other.at(1), model.at(1))
        other.save(path.with_name("again"))
        assert path.with_name("again").read_bytes() == path.read_bytes()
    same_bits(cascade.load(path).fit(sentences), model.fit(sentences))


def test_every_kind_and_odd_words_survive(tmp_path):
    words = ["NA", "null", "1.0", '"', "#", "=1+1", "niño", "犬"]
    untrained = cascade.Cascade(
        clusters=2, tokenizer=cascade.Tokenizer(characters=True), seed=np.int64(3)
    )
    network = cascade.Network("2/3R/2", activation="relu", initial_context=np.float32(0.25))
    for model, probe in [
        (cascade.Predictor("2R", boundary="#").fit([words]), lambda m: m.next_word(words[:3])),
        (untrained, lambda m: m.fit(["abc"]).next_word("ab")),
        (network, lambda m: m.forward([0, 1]).tolist()),
        (cascade.KMeans(2).fit(np.eye(4)), lambda m: m.fit(np.eye(4)).prototypes.tolist()),
    ]:
        model.save(tmp_path / "m")
        assert probe(cascade.load(tmp_path / "m")) == probe(model)


def test_damage_is_named(saved):
    _, path = saved
    data = path.read_bytes()
    assert sealed(data) == data
    for damaged, message in [
        (data[:500], f"cut short: found 500 bytes; expected {len(data)}"),
        (data[:10], "cut short"),
        (data + b"\n", "too long"),
        (data[:900] + bytes([data[900] ^ 1]) + data[901:], "altered"),
        (data[:8] + struct.pack("<I", 9) + data[12:], "format version 9.*upgrade"),
        (b"dogs chase cats\n", "not a model file"),
        (b"", "not a model file"),
    ]:
        path.write_bytes(damaged)
        with pytest.raises(cascade.CascadeError, match=f"m.cascade: .*{message}"):
            cascade.load(path)


def test_damage_behind_a_good_checksum_is_refused_or_harmless(saved):
    _, path = saved
    data, random, refused = path.read_bytes(), np.random.default_rng(0), 0
    for at in random.integers(20, len(data) - 4, 400):
        changed = bytearray(data)
        changed[at] = random.choice([0, 1, 127, 255])
        path.write_bytes(sealed(changed))
        try:
            cascade.load(path).next_word("dogs")
        except cascade.CascadeError:
            refused += 1
    assert 100 < refused < 400


def test_a_full_disk_leaves_the_old_file_whole(saved):
    resource = pytest.importorskip("resource")
    model, path = saved
    before, limits = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(OSError, match=r"m\.cascade") as failure:
            model.save(path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert failure.value.errno == errno.EFBIG
    assert list(path.parent.iterdir()) == [path]
    assert path.read_bytes() == before


@pytest.mark.posix
def test_being_killed_in_the_middle_of_a_save_leaves_the_old_file_whole(saved):
    """The kernel kills the process at the moment that the new file reaches a size."""
    _, path = saved
    before = path.read_bytes()
    program = """
import resource, signal, sys, cascade
network = cascade.Network("100/100R/100")
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))
network.save(sys.argv[1])
"""
    assert subprocess.run([sys.executable, "-B", "-c", program, path]).returncode == -signal.SIGXFSZ
    assert path.read_bytes() == before


@pytest.mark.posix
def test_saving_keeps_a_link_and_permissions(saved):
    model, path = saved
    path.chmod(0o600)
    link = path.with_name("link")
    link.symlink_to(path)
    model.save(link)
    assert link.is_symlink()
    assert path.stat().st_mode & 0o777 == 0o600


def record(name, needed, kind=b"i", values=b"\7\0\0\0", size=4):
    head = bytes([len(name)]) + name + bytes([needed]) + kind
    return head + struct.pack("<QQ", len(values) // size, 1) + values


def edited(records, path, change):
    """The records with change(records) in place of those of the first group along a path."""
    if not path:
        return change(records)
    for name, start, values, end in spans(records):
        if name == path[0]:
            inner = edited(records[values:end], path[1:], change)
            return records[:start] + record(name, 1, b"G", inner, 1) + records[end:]
    raise KeyError(path)


def spans(records):
    at = 0
    while at < len(records):
        name = records[at + 1 : at + 1 + records[at]]
        kind, rows, columns = struct.unpack_from("<cQQ", records, at + 2 + len(name))
        size = 1 if kind == b"G" else np.dtype(kind.decode()).itemsize
        yield name, at, (values := at + 19 + len(name)), (at := values + rows * columns * size)


def rewrite(path, groups, change):
    records = edited(path.read_bytes()[20:-4], groups, change)
    path.write_bytes(
        sealed(b"CASCADE\0" + struct.pack("<IQ", 2, len(records) + 24) + records + b"sums")
    )


GROUPS = [
    [],
    [b"member"],
    [b"member", b"primary", b"architecture"],
    [b"member", b"primary", b"weights"],
    [b"member", b"stage", b"snapshot"],
    [b"member", b"options", b"primary"],
]


@pytest.mark.parametrize("groups", GROUPS, ids=lambda groups: b"/".join(groups).decode())
def test_an_unknown_record_is_skipped_unless_it_is_needed(groups, saved, same_bits):
    model, path = saved
    later = record(b"new", 0) + record(b"newer", 0, b"G", record(b"x", 1), 1)
    rewrite(path, groups, lambda records: later + records + record(b"new type", 0, b"Z", b"abc", 1))
    same_bits(cascade.load(path), model)
    rewrite(path, groups, lambda records: records + record(b"colour", 1))
    with pytest.raises(cascade.CascadeError, match=r"written by a newer version.*'colour'"):
        cascade.load(path)


def test_a_missing_record_takes_its_default(sentences, tmp_path):
    cascade.Predictor("2R").fit(sentences, epochs=1, clip=1, window=2).save(path := tmp_path / "m")

    def without(unwanted):
        return lambda old: b"".join(old[a:b] for name, a, _, b in spans(old) if name != unwanted)

    rewrite(path, [b"member", b"options", b"primary"], without(b"clip"))
    rewrite(path, [b"member"], without(b"history"))
    model = cascade.load(path)
    assert (model.options["clip"], model.options["window"], model.history.empty) == (5, 2, True)


def test_an_option_is_needed_only_where_it_was_used(sentences, tmp_path):
    cascade.Predictor("2R").fit(sentences, epochs=1, window=2).save(tmp_path / "m")
    data = (tmp_path / "m").read_bytes()
    assert b"\6window\1B" in data
    assert b"\4clip\0B" in data


def test_a_choice_of_a_later_version_is_put_down_to_that(saved):
    _, path = saved
    path.write_bytes(sealed(path.read_bytes().replace(b"tanh", b"gelu")))
    with pytest.raises(cascade.CascadeError, match=r"'gelu'.*written by a newer version"):
        cascade.load(path)
