"""Export a measurement as one file for each map and CSV files for its tables."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from bss_gui.core.progress import tracked
from bss_gui.core.result import Result
from bss_gui.io.csv_writer import write_csv
from bss_gui.io.formats.outputs import Output, output_for
from bss_gui.workflow.measure import tables
from bss_gui.workflow.measure.measurement import Measurement
from bss_gui.workflow.measure.numbers import region_numbers, source_numbers
from bss_gui.workflow.regions.region import Region

PREFIX = "measured_"


def write_measurement(
    measurement: Measurement,
    folder: Path,
    *,
    result: Result | None = None,
    regions: Sequence[Region] = (),
    format: str | None = None,
) -> list[Path]:
    """Write into an export's staging folder, and return the files, with the maps first."""
    output, stem = output_for(measurement.data, format), _stem(measurement)
    if output.key == "wav":  # A WAV file cannot hold physical values or their units.
        output = output_for(measurement.data)
    write = _write_together if output.many_files else _write_each
    files = write(measurement, output, folder)
    rows = source_numbers(result, measurement) if result else []
    rows += region_numbers(measurement, regions)
    for name, table in {
        "numbers": tables.numbers_table(rows) if rows else None,
        "maps": tables.with_scan_warnings(tables.maps_table(measurement), measurement),
        "constants": tables.constants_table(measurement),
        "artery": tables.aif_table(measurement),
    }.items():
        if table:
            files.append(folder / f"{stem}_{name}.csv")
            write_csv(files[-1], *table)
    return files


def _stem(measurement: Measurement) -> str:
    return PREFIX + measurement.request.model.replace("-", "_")


def _write_each(measurement: Measurement, output: Output, folder: Path) -> list[Path]:
    files = []
    for name, quantity in tracked(measurement.quantities.items()):
        files.append(folder / f"{PREFIX}{name}{output.suffix}")
        values, title = measurement.maps[name][None], quantity.title
        # The header of a CSV file is the title, which already includes the unit.
        units = {} if output.key == "csv" else {"units": [quantity.unit]}
        output.writer()(values, [title], measurement.data, files[-1], **units)
    return files


def _write_together(measurement: Measurement, output: Output, folder: Path) -> list[Path]:
    """Use a writer that numbers its own files, and then rename each after its quantity."""
    quantities, files = list(measurement.quantities.values()), []
    maps = np.array([measurement.maps[quantity.name] for quantity in quantities])
    titles, units = zip(*((q.title, q.unit) for q in quantities), strict=True)
    (scratch := folder / "numbered").mkdir()
    output.writer()(maps, titles, measurement.data, scratch, units=units)
    for file in sorted(scratch.iterdir()):
        # The second part of a name is the map's number, or a word for a file that all maps share.
        _, part, *rest = file.stem.split("_")
        if part.isdigit():
            name = "_".join([PREFIX + quantities[int(part) - 1].name, *rest])
        else:
            name = f"{_stem(measurement)}_{part}"
        files.append(file.replace(folder / f"{name}{file.suffix}"))
    scratch.rmdir()
    return files
