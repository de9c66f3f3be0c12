import numpy as np
import pytest

from bss_gui.core.resampling import resample
from bss_gui.methods.preparation.bias_field import estimate_bias_fields, remove_bias_fields
from bss_gui.methods.preparation.rigid_registration import RegistrationOutcome, register_contrasts
from bss_gui.workflow.example_exam import make_example_exam


@pytest.fixture(scope="module")
def exam():
    return make_example_exam()


def on_first_grid(exam, transforms):
    first = exam.contrasts[0]
    return np.array(
        [
            resample(
                each.values, each.affine, first.values.shape, first.affine, transform=transform
            )
            for each, transform in zip(exam.contrasts, transforms, strict=True)
        ]
    )


def unexplained_variance(exam, values):
    """The share of each contrast's variance in the head that the true fractions do not explain."""
    inside = (exam.tissue_fractions.sum(0) > 0.9) & np.isfinite(values).all(0)
    residual = np.linalg.lstsq(exam.tissue_fractions[:, inside].T, values[:, inside].T)[1]
    return residual / inside.sum() / values[:, inside].var(1)


def test_the_grids_differ_and_the_fractions_are_valid(exam):
    assert len({each.values.shape for each in exam.contrasts}) == len(exam.contrasts)
    assert exam.tissue_fractions.shape == (len(exam.tissue_names), *exam.contrasts[0].values.shape)
    assert exam.tissue_fractions.min() >= 0
    assert exam.tissue_fractions.sum(0).max() == pytest.approx(1, abs=1e-4)
    assert exam.tissue_fractions.max((1, 2, 3)).min() > 0.95


def test_the_rim_enhances_and_the_oedema_is_bright_on_flair(exam):
    values = on_first_grid(exam, [each.motion for each in exam.contrasts])
    means = [np.nanmean(values[:, fraction > 0.9], axis=1) for fraction in exam.tissue_fractions]
    t1, gadolinium, t2, flair = np.transpose(means)
    brightest = [exam.tissue_names[each.argmax()] for each in (gadolinium / t1, t2, flair)]
    assert brightest == ["Enhancing rim", "Cerebrospinal fluid", "Oedema"]


def test_registration_and_bias_correction_each_bring_the_scans_closer_to_the_truth(exam):
    results = register_contrasts(
        [each.values for each in exam.contrasts], [each.affine for each in exam.contrasts]
    )
    for result, contrast in zip(results[1:], exam.contrasts[1:], strict=True):
        assert result.outcome is RegistrationOutcome.MOVED
        assert np.linalg.norm((result.transform - contrast.motion) @ [40, 40, 20, 1]) < 0.7
    registered = on_first_grid(exam, [result.transform for result in results])
    spacing = np.linalg.norm(exam.contrasts[0].affine[:3, :3], axis=0)
    corrected = remove_bias_fields(registered, estimate_bias_fields(registered, spacing))
    stages = on_first_grid(exam, [None] * 4), registered, corrected
    assert np.all(np.diff([unexplained_variance(exam, each)[1:] for each in stages], axis=0) < 0)


def test_the_seed_decides_the_subject(exam):
    np.testing.assert_array_equal(make_example_exam().contrasts[3].values, exam.contrasts[3].values)
    assert not np.allclose(make_example_exam(1).tissue_fractions, exam.tissue_fractions)
