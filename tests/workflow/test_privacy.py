"""Nothing that names the patient may leave, except in a DICOM export."""

import gzip
import zipfile
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
import tifffile
from scipy.io import loadmat

import bss_gui
from bss_gui.io.formats.outputs import OUTPUTS
from bss_gui.io.formats.registry import SCANNER_FORMATS
from tests.io.formats.dicom.scanner import echoes, write_series
from tests.io.samples import save_parrec
from tests.workflow import studies

SECRETS = ("Quillfeather", "ID778899", "19700203")
LABEL = "_".join(SECRETS)


def dicom(folder, values):
    tags = {"PatientName": "Quillfeather^Ann", "SeriesDescription": f"T2 {LABEL}"}
    for file in write_series(folder, values, echoes, **tags).values():
        file.rename(file.with_name(f"{LABEL}_{file.name}.dcm"))
    return folder


def parrec(folder, values):
    rows = [{"slice number": 1, "echo number": i + 1} for i in range(len(values))]
    path = save_parrec(folder / f"{LABEL}_4_1.PAR", values[:, 0], rows)
    first, rest = path.read_text().split("\n", 1)
    path.write_text(f"{first}\n.    Patient name :   {LABEL}\n{rest}")
    return path


def parrec_folder(folder, values):
    for i, channel in enumerate(values):
        save_parrec(folder / f"{LABEL}_{i}_1.PAR", channel[:1], [{"slice number": 1}])
    return folder


def nifti(folder, values):
    image = nib.Nifti1Image(values.T, np.eye(4))
    image.header["descrip"], image.header["aux_file"] = LABEL, SECRETS[0]
    image.header["db_name"], image.header["intent_name"] = SECRETS[:2]
    image.header.extensions.append(nib.nifti1.Nifti1Extension("comment", LABEL.encode()))
    image.to_filename(folder / "scan.nii")
    return folder / "scan.nii"


def named_files(folder, values):
    for secret, channel in zip(SECRETS, values, strict=True):
        nib.Nifti1Image(channel.T, np.eye(4)).to_filename(folder / f"{secret}_t1.nii")
    return folder


def labelled_pages(folder, values):
    labels = {"Labels": [f"{secret}.tif" for secret in SECRETS]}
    tifffile.imwrite(folder / "scan.tif", values[:, 0], imagej=True, metadata=labels)
    return folder / "scan.tif"


def readable(path: Path) -> bytes:
    """The file's name and bytes, and whatever is compressed in it."""
    content = path.read_bytes()
    if (start := content.find(b"\x1f\x8b\x08")) >= 0 and path.suffix in (".gz", ".nrrd"):
        content += gzip.decompress(content[start:])
    elif path.suffix == ".npz":
        with zipfile.ZipFile(path) as archive:
            content += b"".join(map(archive.read, archive.namelist()))
    elif path.suffix == ".mat":
        content += repr(loadmat(path)).encode()
    return (path.name.encode() + content).replace(b"\0", b"").lower()


@pytest.mark.parametrize(
    "write", [dicom, parrec, parrec_folder, nifti, named_files, labelled_pages]
)
def test_only_a_dicom_export_names_the_patient(tmp_path, rng, write):
    sources = np.maximum(rng.normal(size=(2, 2, 12, 14)), 0)
    values = np.tensordot([[900, 100], [500, 400], [100, 800]], sources, 1).astype(np.uint16)
    (folder := tmp_path / LABEL).mkdir()
    data = bss_gui.load(write(folder, values))
    result = bss_gui.separate(data, n_sources=2)
    bss_gui.write_report(result, tmp_path / "report.html")
    texts = {"names": " ".join([*data.channel_names, *data.origin.notes]).lower().encode()}
    if data.origin.format in SCANNER_FORMATS:  # Other data is called after its file, in the window.
        texts["title"] = data.name.lower().encode()
    texts["report"] = readable(tmp_path / "report.html")
    for format in [key for key, output in OUTPUTS.items() if output.suits(data)]:
        written = bss_gui.export(result, tmp_path / format, format=format)
        texts[format] = b"".join(map(readable, written))
    found = {key for key, text in texts.items() for s in SECRETS if s.lower().encode() in text}
    assert found == ({"dicom"} if data.origin.format == "DICOM" else set())


def test_folders_do_not_name_channels(tmp_path):
    folders = [tmp_path / LABEL / f"{secret} visit" for secret in SECRETS]
    for folder, values in zip(folders, studies.mixtures()[::3], strict=True):
        studies.write_nifti(folder / "scan.nii", values)
    result = bss_gui.separate(bss_gui.load(tmp_path / LABEL), n_sources=2)
    assert all(secret in str(result.data.origin.channel_files) for secret in SECRETS)
    written = bss_gui.export(result, tmp_path / "out")
    bss_gui.write_report(result, tmp_path / "report.html")
    text = b"".join(map(readable, [*written, tmp_path / "report.html"]))
    assert not any(secret.lower().encode() in text for secret in SECRETS)
