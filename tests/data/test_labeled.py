import numpy as np
import pytest

from cascade import CascadeError, CascadeWarning, LabeledStrings
from cascade.data import read_data

STRINGS, LABELS = ["a # b", "", "b", "a a", "# #", "b a"], [1, 1, 0, 0, 1, 0]


CLEAN = LabeledStrings(STRINGS, LABELS)


@pytest.mark.parametrize(
    ("labels", "message"), [(["yes", "yes"], "one label only"), (["Yes", "yes"], "two different")]
)
def test_doubtful_labels_draw_a_warning(labels, message, tmp_path):
    LabeledStrings(["a", "b"], labels).save(tmp_path / "t.csv")
    with pytest.warns(CascadeWarning, match=message):
        LabeledStrings.load(tmp_path / "t.csv")


@pytest.mark.parametrize("name", ["t.csv", "t.tsv"])
def test_what_is_saved_is_read_back_and_stays_text(name, tmp_path):
    data = LabeledStrings(["= 1 + 2", "", 'a , "b"'], ["+", "no way", "+"])
    data.save(tmp_path / name)
    assert "'= 1 + 2" in (tmp_path / name).read_text()
    assert read_data(tmp_path / name) == data


def test_labels_of_any_type_mean_the_same():
    for labels in (np.array(LABELS, bool), np.array(LABELS, float), list(map(str, LABELS))):
        assert LabeledStrings(STRINGS, labels) == CLEAN
    assert CLEAN[:2] + CLEAN[2:] == CLEAN
    with pytest.raises(CascadeError, match="6 strings and 1 labels"):
        LabeledStrings(STRINGS, [1])


def test_labels_that_are_not_what_they_seem(write):
    assert LabeledStrings.load(write("text,label\na,1.0\nb,0.0\n")).labels.tolist() == [1, 0]
    with pytest.raises(CascadeError, match="If it is a header"):
        LabeledStrings.load(write("word,accept\na,1\nb,0\nc,1\nd,0\n"))
    with pytest.warns(UserWarning, match="line 2: 'NA' is read as a label of its own"):
        LabeledStrings.load(write("text,label\na,NA\n" + "b,0\nc,1\n" * 5))
