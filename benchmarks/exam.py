"""A whole exam, from files to tissue maps, beside SimpleITK with scikit-learn, as Markdown.

SimpleITK is optional, and without it only this program is timed.
"""

import tempfile
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from sklearn.mixture import GaussianMixture

import bss_gui
from benchmarks.measuring import cpu_seconds, print_header, print_row, wall_seconds
from benchmarks.volumes import write_exam

REFINEMENT = 1.9  # The example exam then has about as many voxels as a whole head at 1.2 mm.
PEER_CLASSES, PEER_SAMPLES = 8, 20_000


def run_libraries(files: list[Path]) -> np.ndarray:
    """Rigid registration by mutual information, N4 on a shrunken copy, and a Gaussian mixture."""
    import SimpleITK as sitk

    fixed, *others = (sitk.ReadImage(str(file)) for file in files)
    images, channels = [fixed], []
    for moving in others:
        method = sitk.ImageRegistrationMethod()
        method.SetMetricAsMattesMutualInformation(50)
        method.SetMetricSamplingStrategy(method.RANDOM)
        method.SetMetricSamplingPercentage(0.01, 1)
        method.SetOptimizerAsGradientDescent(1.0, 100)
        method.SetOptimizerScalesFromPhysicalShift()
        method.SetShrinkFactorsPerLevel([4, 2, 1])
        method.SetSmoothingSigmasPerLevel([2, 1, 0])
        method.SetInitialTransform(sitk.Euler3DTransform())
        images.append(sitk.Resample(moving, fixed, method.Execute(fixed, moving)))
    head = sitk.OtsuThreshold(fixed, 0, 1)
    for image in images:
        n4 = sitk.N4BiasFieldCorrectionImageFilter()
        n4.Execute(sitk.Shrink(image, [4] * 3), sitk.Shrink(head, [4] * 3))
        channels.append(sitk.GetArrayFromImage(image / sitk.Exp(n4.GetLogBiasFieldAsImage(image))))
    voxels = np.array(channels)[:, sitk.GetArrayFromImage(head) > 0].T
    mixture = GaussianMixture(PEER_CLASSES, random_state=0)
    return mixture.fit(voxels[:: len(voxels) // PEER_SAMPLES]).predict_proba(voxels)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        files = write_exam(Path(scratch), REFINEMENT)
        jobs = {"This program": partial(bss_gui.separate, files)}
        if find_spec("SimpleITK"):
            jobs["SimpleITK and scikit-learn"] = partial(run_libraries, files)
        else:
            print("The peer is skipped, because SimpleITK is not installed.")
        times = np.array([[wall_seconds(job), cpu_seconds(job)] for job in jobs.values()])
    print_header("Four contrasts", "Wall time (s)", "Ratio", "Processor time (s)", "Ratio")
    for name, seconds in zip(jobs, times, strict=True):
        cells = np.column_stack([seconds, seconds / times[0]]).ravel()
        print_row(name, *(f"{cell:.1f}" for cell in cells))


if __name__ == "__main__":
    main()
