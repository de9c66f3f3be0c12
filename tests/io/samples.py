"""Tiny files, written with other people's libraries, and results to export."""

import h5py
import nibabel as nib
import nrrd
import numpy as np
import scipy.io
import tifffile
from PIL import Image
from scipy.spatial.transform import Rotation

from bss_gui.core.fit import Fit
from bss_gui.core.prepared import Prepared
from bss_gui.core.result import Result, colour_of
from bss_gui.methods.models.non_negative import NonNegativeModel
from bss_gui.workflow.settings import full_settings

LPS = np.diag([-1.0, -1, 1, 1])


def oblique_affine(rng):
    """From (x, y, z) to RAS: turned, flipped and anisotropic."""
    affine = np.eye(4)
    sizes = rng.uniform(0.4, 5, 3) * rng.choice([-1, 1], 3)
    affine[:3, :3] = Rotation.random(rng=rng).as_matrix() * sizes
    affine[:3, 3] = rng.uniform(-120, 120, 3)
    return affine


def save_nifti(path, xyz, affine=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    nib.save(nib.Nifti1Image(xyz, np.eye(4) if affine is None else affine), path)
    return path


def save_nrrd(path, xyzt, affine, channels_first=False, encoding="gzip"):
    lps = LPS @ affine
    directions, kinds = [*lps[:3, :3].T, [np.nan] * 3], ["domain"] * 3 + ["list"]
    order = [3, 0, 1, 2] if channels_first else range(xyzt.ndim)
    header = {
        "space": "left-posterior-superior",
        "space directions": np.array([directions[i] for i in order]),
        "space origin": lps[:3, 3],
        "kinds": [kinds[i] for i in order],
        "encoding": encoding,
    }
    nrrd.write(str(path), xyzt.transpose(order), header)
    return path


def save_mat73(path, **arrays):
    """As MATLAB does: HDF5 behind a 512-byte header, with the axes reversed."""
    with h5py.File(path, "w", userblock_size=512) as root:
        for name, array in arrays.items():
            kind = {"float64": "double", "complex128": "double", "float32": "single"}
            values = np.atleast_2d(array).T
            if values.dtype.kind == "c":
                values = np.ascontiguousarray(values).view([("real", "f8"), ("imag", "f8")])
            item = root.create_dataset(name, data=values, compression="gzip")
            item.attrs["MATLAB_class"] = np.bytes_(kind.get(array.dtype.name, array.dtype.name))
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    return path


def save_parrec(path, slices, rows):
    """`slices` is (images, y, x) in the file's order, and `rows` the fields that vary by image."""
    general = {
        "Max. number of slices/locations": max(row["slice number"] for row in rows),
        "Max. number of echoes": max(row.get("echo number", 1) for row in rows),
        "Max. number of dynamics": 1,
        "Dynamic scan      <0=no 1=yes> ?": 0,
        "Repetition time [ms]": 500,
        "Angulation midslice(ap,fh,rl)[degr]": "11.0 -23.0 7.0",
        "Off Centre midslice(ap,fh,rl) [mm]": "2.5 30.0 -16.0",
        "Max. number of diffusion values": 1,
        "Max. number of gradient orients": 1,
        "Diffusion         <0=no 1=yes> ?": 0,
    }
    lines = ["# CLINICAL TRYOUT             Research image export tool     V4.2"]
    lines += [f".    {key} :   {value}" for key, value in general.items()]
    for index, row in enumerate(rows):
        fields = {
            "echo number": 1, "dynamic scan number": 1, "index in REC file": index,
            "image pixel size": 16, "recon resolution": slices.shape[:0:-1], "rescale slope": 1,
            "scale slope": 1, "slice thickness": 3, "slice gap": 0.5, "slice orientation": 1,
            "pixel spacing": (1.5, 2), **row,
        }  # fmt: skip
        layout = nib.parrec.image_def_dtds["V4.2"]
        cells = [np.broadcast_to(fields.get(key, 0), rest[1:] and rest[1]) for key, *rest in layout]
        lines.append(" ".join(str(value) for cell in cells for value in np.ravel(cell)))
    path.write_text("\n".join(lines) + "\n")
    path.with_suffix(".REC").write_bytes(slices.astype("<u2").tobytes())
    return path


def save_picture(path, pixels, **options):
    Image.fromarray(pixels).save(path, **options)
    return path


def _pages(path, stack):
    with tifffile.TiffWriter(path) as writer:
        for page in stack:
            writer.write(page, metadata=None, contiguous=False, compression="zlib")


def _parrec(path, stack):
    rows = [{"slice number": 1, "echo number": i + 1} for i in range(len(stack))]
    save_parrec(path, stack, rows)


def _xyzt(stack):
    return stack.T[:, :, None]


_GREY = {"photometric": "minisblack"}
SAVERS = {
    "plain.nii": lambda path, stack: save_nifti(path, _xyzt(stack)),
    "packed.nii.gz": lambda path, stack: save_nifti(path, _xyzt(stack)),
    "second.nii": lambda path, stack: nib.Nifti2Image(_xyzt(stack), np.eye(4)).to_filename(path),
    "analyze.hdr": lambda path, stack: nib.AnalyzeImage(_xyzt(stack), None).to_filename(path),
    "packed.nrrd": lambda path, stack: save_nrrd(path, _xyzt(stack), np.eye(4)),
    "raw.nrrd": lambda path, stack: save_nrrd(path, _xyzt(stack), np.eye(4), encoding="raw"),
    "text.nrrd": lambda path, stack: save_nrrd(path, _xyzt(stack), np.eye(4), encoding="ascii"),
    "apart.nhdr": lambda path, stack: save_nrrd(path, _xyzt(stack), np.eye(4), True, "bzip2"),
    "philips.PAR": _parrec,
    "stack.tif": lambda path, stack: tifffile.imwrite(path, stack, byteorder=">", **_GREY),
    "pages.tif": _pages,
    "imagej.tif": lambda path, stack: tifffile.imwrite(path, stack, imagej=True),
    "stack.ome.tif": lambda path, stack: tifffile.imwrite(path, stack, compression="lzw", **_GREY),
    "array.npy": np.save,
    "fortran.npy": lambda path, stack: np.save(path, np.asfortranarray(stack).astype(">i2")),
    "arrays.npz": lambda path, stack: np.savez_compressed(path, stack=stack),
    "plain.mat": lambda path, stack: scipy.io.savemat(path, {"x": np.moveaxis(stack, 0, -1)}),
    "packed.mat": lambda path, stack: scipy.io.savemat(path, {"x": stack}, do_compression=True),
    "nested.mat": lambda path, stack: scipy.io.savemat(path, {"s": {"x": stack, "note": "text"}}),
    "hdf5.mat": lambda path, stack: save_mat73(path, x=np.moveaxis(stack, 0, -1)),
}
"""For each name, a function that saves int16 (channels, rows, columns) under it."""


def result_of(data, sources, names=None):
    """A result with these sources, made without running a solver."""
    count = len(sources)
    mixing = 1 + np.arange(data.n_channels * count).reshape(-1, count) / 8
    return Result(
        sources=np.asarray(sources, np.float32),
        fit=Fit(model=NonNegativeModel(mixing), summary="given", spectrum=np.ones(data.n_channels)),
        inputs=Prepared.as_loaded(data),
        method="camns",
        settings=full_settings("camns", {}),
        names=names or tuple(f"Source {i + 1}" for i in range(count)),
        colours=tuple(map(colour_of, range(count))),
    )


def choice_of(data, option):
    (choice,) = [
        choice for choice in (*data.origin.choices, *data.origin.offers) if choice.option == option
    ]
    return choice


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir() if file.is_file()}
