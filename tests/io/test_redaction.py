"""Annotations lose the patient's details, and keep the labels of events."""

import pytest

from bss_gui.io.redaction import redact_labels

HEADER, ANONYMOUS = "MCH-0234567 F 02-AUG-1951 Anna_Muller", "X X X X"
DATES = ("02-AUG-1951", "1951-08-02", "2.8.51", "August 2, 1951", "8/2/1951", "19510802")
LABELS = (
    "Eyes closed", "Sleep stage W", "Seizure onset", "Photic 10 Hz", "HV 1 min", "Stimulus/S  7",
    "BAD_ACQ_SKIP", "T1", "S 12 x", "Stimulus 2851", "[Total time]+62.000", "Spikes Fp1",
    "Lights off", "patient scratches nose", "EyesOpen", "Augen zu", "Patient: moving", "0.123456",
)  # fmt: skip


@pytest.mark.parametrize("header", [HEADER, ANONYMOUS])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Patient: MÜLLER, anna", "Patient: X, X"),
        ("name=anna muller; eyes closed", "name=X X; eyes closed"),
        ("AnnaMuller_eeg", "XX_eeg"),
        ("Annie is asleep", "X is asleep"),
        ("王芳", "X"),
        ("MRN 0234567", "MRN X"),
        *((f"born {date}", "born X") for date in DATES),
    ],
)
def test_details_are_removed_whatever_the_header_says(header, text, expected):
    assert redact_labels([text], header) == [expected]


@pytest.mark.parametrize("header", ["", ANONYMOUS, "12 M X X", HEADER])
def test_ordinary_labels_are_kept(header):
    assert redact_labels(LABELS, header) == list(LABELS)


def test_the_headers_name_and_code_are_removed_in_any_spelling_and_however_often():
    labels = ["mueller moves", "annamuller", "ID mch-0234567"] * 20
    assert set(redact_labels(labels, HEADER)) == {"X moves", "X", "ID X"}


def test_unknown_words_are_labels_if_they_recur():
    labels = ["Gabor", "131071"] * 3 + ["Famous Landmark"] * 10
    assert redact_labels(labels, ANONYMOUS) == labels
    assert set(redact_labels(["Smith, John"] * 5, ANONYMOUS)) == {"X, X"}


def test_a_name_that_was_found_once_is_removed_everywhere():
    assert redact_labels(["Name: Li", "li turns"], ANONYMOUS) == ["Name: X", "X turns"]


def test_different_labels_stay_different():
    assert redact_labels(["Gabor", "Plaid", "Gabor"], ANONYMOUS) == ["X", "X (2)", "X"]
