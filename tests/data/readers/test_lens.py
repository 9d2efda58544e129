import numpy as np
import pytest

from cascade import CascadeWarning, Patterns

pytestmark = pytest.mark.filterwarnings("error::cascade.CascadeWarning")


N = np.nan


def assert_holds(patterns, inputs, targets):
    for found, expected in ((patterns.inputs, inputs), (patterns.targets, targets)):
        assert len(found) == len(expected)
        for own, wanted in zip(found, expected, strict=True):
            np.testing.assert_array_equal(own, np.array(wanted, np.float32), strict=True)


@pytest.mark.parametrize(
    ("text", "inputs", "targets"),
    [
        (";;i:1t:0;i:*;", [[[0, 0]], [[0, 1]], [[1, 1]]], [[[0]], [[1]], [[0]]]),
        ("b:0-1; B:(1) 2;", [[[1, 1]], [[0, 2]]], [[[1, 1]], [[0, 2]]]),
        ("defI:-1 actT:.9 defT:-\ni:1 {3} 2 t:1;", [[[-1, 1, 3]]], [[[N, 0.9]]]),
        (
            "4 [0 2] I:1 I:2 T:3 # the first T goes to the list\n;",
            [[[1], [0], [1], [2]]],
            [[[3], [0], [3], [0]]],
        ),
        ("2 [1 actI:5 defT:7] [0] i:0 i:0 T:1;", [[[1], [5]]], [[[1], [7]]]),
        ("I:(eye 1) 4 {eye 2} 0 T:1e-1;", [[[2, 4]]], [[[0.1]]]),
    ],
)
def test_the_corners_of_lens(write, text, inputs, targets):
    assert_holds(Patterns.load(write(text, "a.ex")), inputs, targets)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("proc:{puts {;\n# }\n} I:1 T:1;", "line 1: proc: holds Tcl"),
        ("I:1 T:1;\n[max:2] I:1 T:1;", "line 2: times"),
        ("I:1 - T:1;", "a missing input"),
        ("I:1 0 T:1; I:1 T:1;", "inputs have from 1 to 2 values"),
    ],
)
def test_what_cannot_be_honoured_is_named(write, text, message):
    with pytest.warns(CascadeWarning, match=message):
        assert Patterns.load(write(text, "a.ex")).targets[0].tolist() == [[1]]
