import copy
import errno
import resource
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


def test_saving_keeps_a_link_and_permissions(saved):
    model, path = saved
    path.chmod(0o600)
    link = path.with_name("link")
    link.symlink_to(path)
    model.save(link)
    assert link.is_symlink()
    assert path.stat().st_mode & 0o777 == 0o600
