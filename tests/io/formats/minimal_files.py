"""The smallest valid files of the formats that no installed library writes."""

import zipfile
from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

import numpy as np
import scipy.io

_OFFICE = "http://schemas.openxmlformats.org"
_RELATION = f"{_OFFICE}/officeDocument/2006/relationships"


def write_minc(path: Path, values: np.ndarray) -> Path:
    """MINC 1, which is NetCDF, from (frames, z, y, x) with 2 mm steps."""
    names = ("time", "zspace", "yspace", "xspace")
    with scipy.io.netcdf_file(path, "w") as file:
        for name, size in zip(names, values.shape, strict=True):
            file.createDimension(name, size)
            axis = file.createVariable(name, "i", (name,))
            axis.spacing, axis.step, axis.start = "regular__", 2.0, 0.0
        image = file.createVariable("image", "f", names)
        image[:], image.signtype = values, "signed__"
        for name in ("image-min", "image-max"):
            file.createVariable(name, "d", names[:1])[:] = 0
    return path


def write_eeglab(path: Path, values: np.ndarray, rate: float, **more: Any) -> Path:
    """Its samples are in an .fdt file, unless `more` gives the `data` field."""
    count, length = values.shape
    fields = {"nbchan": count, "pnts": length, "trials": 1, "srate": rate, "data": "old name.fdt"}
    if "data" not in more:
        path.with_suffix(".fdt").write_bytes(values.T.astype("<f4").tobytes())
    scipy.io.savemat(path, {"EEG": fields | more})
    return path


def write_brainvision(path: Path, values: np.ndarray, rate: float) -> Path:
    path.with_suffix(".eeg").write_bytes((2 * values.T).astype("<f4").tobytes())
    lines = [
        "Brain Vision Data Exchange Header File Version 1.0",
        "[Common Infos]",
        "Codepage=UTF-8",
        f"DataFile={path.stem}.eeg",
        f"MarkerFile={path.stem}.vmrk",
        "DataFormat=BINARY",
        "DataOrientation=MULTIPLEXED",
        f"NumberOfChannels={len(values)}",
        f"SamplingInterval={1e6 / rate}",
        "[Binary Infos]",
        "BinaryFormat=IEEE_FLOAT_32",
        "[Channel Infos]",
        *(f"Ch{number}=E{number},,0.5,µV" for number in range(1, len(values) + 1)),
    ]
    path.write_text("\n".join(lines), "utf-8")
    return path


def write_workbook(
    path: Path, *sheets: Sequence[Sequence[Any]], states: Sequence[str] = ()
) -> Path:
    """XLSX, from the rows of each sheet. A cell is text, a number, a duration or None."""
    numbers = range(1, len(sheets) + 1)
    listed = "".join(
        f'<sheet name="Sheet{n}" sheetId="{n}" state="{state}" r:id="r{n}"/>'
        for n, state in zip(numbers, states or ["visible"] * len(sheets), strict=True)
    )
    formats = '<xf numFmtId="0"/><xf numFmtId="46"/>'  # The second is [h]:mm:ss.
    links = "".join(
        f'<Relationship Id="r{n}" Type="{_RELATION}/worksheet" Target="worksheets/sheet{n}.xml"/>'
        for n in numbers
    )
    book = f'<Relationship Id="r0" Type="{_RELATION}/officeDocument" Target="xl/workbook.xml"/>'
    parts = {
        "_rels/.rels": f"<Relationships>{book}</Relationships>",
        "xl/workbook.xml": f'<workbook xmlns:r="{_RELATION}"><sheets>{listed}</sheets></workbook>',
        "xl/styles.xml": f"<styleSheet><cellXfs>{formats}</cellXfs></styleSheet>",
        "xl/_rels/workbook.xml.rels": f"<Relationships>{links}</Relationships>",
    }
    for number, rows in zip(numbers, sheets, strict=True):
        cells = "".join(f"<row>{''.join(map(_cell, row))}</row>" for row in rows)
        parts[f"xl/worksheets/sheet{number}.xml"] = (
            f"<worksheet><sheetData>{cells}</sheetData></worksheet>"
        )
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in parts.items():
            archive.writestr(name, text)
    return path


def _cell(value: Any) -> str:
    if isinstance(value, timedelta):
        return f'<c s="1"><v>{value / timedelta(days=1)}</v></c>'
    if isinstance(value, str):
        return f'<c t="inlineStr"><is><t>{escape(value)}</t></is></c>'
    return "<c/>" if value is None else f"<c><v>{value}</v></c>"
