"""The `bss example` command, which writes a built-in example to a file."""

from argparse import Namespace

from bss_gui.cli.console import say
from bss_gui.core.errors import BssError
from bss_gui.io.atomic import staging
from bss_gui.io.discovery.sidecars import sidecar_text
from bss_gui.io.formats.outputs import outputs_for
from bss_gui.workflow.examples import example


def run(options: Namespace) -> int:
    data, path = example(options.name, options.seed), options.out
    outputs = {output.suffix: output for output in outputs_for(data) if not output.many_files}
    suffix = next((suffix for suffix in outputs if path.name.lower().endswith(suffix)), None)
    if suffix is None:
        raise BssError(f"The name of this example's file must end in one of {', '.join(outputs)}.")
    sidecar = path.with_name(f"{path.name[: -len(suffix)]}.json")
    parameters = sidecar_text(data)
    files = [path, sidecar] if parameters else [path]
    # The sidecar of an example that is being replaced would give this one the wrong parameters.
    stale = [sidecar] if path.exists() and sidecar.exists() else []
    for file in files:
        if file.exists() and not options.overwrite:
            raise BssError(f"{file} exists. Choose another name, or add --overwrite.")
    with staging(path.parent, stale=stale) as stage:
        outputs[suffix].writer()(data.values, data.channel_names, data, stage / path.name)
        if parameters:
            (stage / sidecar.name).write_text(parameters)
    say(f"Wrote {' and '.join(map(str, files))}.")
    return 0
