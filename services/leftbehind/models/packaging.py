"""Writes a model for other programs to serve: as whole ONNX files, or as a TorchServe archive."""

import json
import zipfile
from importlib.metadata import version
from pathlib import Path

from leftbehind.models.catalogue import (
    Design,
    model_files,
    model_folder,
    model_version,
)
from leftbehind.models.drafts import drafted
from leftbehind.models.errors import ModelError
from leftbehind.vision.photos import MAX_PAIR_MESSAGE_BYTES

ARCHIVE, PROPERTIES = "leftbehind.mar", "config.properties"
_HANDLER = "from leftbehind.inference.torchserve_worker import handle\n"
_PROPERTIES = f"""\
# torchserve --start --ncs --model-store . --ts-config {PROPERTIES}
load_models={ARCHIVE}
# The default refuses a pair of over 6 MB.
max_request_size={MAX_PAIR_MESSAGE_BYTES}
# The default key ends after an hour. Each start writes a new one to key_file.json.
token_expiration_min={10 * 365 * 24 * 60}
job_queue_size=1024
"""


def write_onnx(model: str, out: Path) -> list[Path]:
    """One file for each network, with its weights inside."""
    import onnx

    design = Design.named(model)
    folder = model_folder(model, design.task)
    written = []
    for network in design.networks:
        if network.weights(out).exists():
            raise ModelError(f"{out} holds a model, whose own graphs would be overwritten")
    for network in design.networks:
        with drafted(network.graph(out)) as draft:
            draft.write_bytes(onnx.load(network.graph(folder)).SerializeToString())
        written.append(network.graph(out))
    return written


def write_archive(model: str, out: Path, batch_size: int, runtime: str | None = None) -> list[Path]:
    """With no `runtime`, a worker takes PyTorch if TorchServe gives it a GPU."""
    folder = model_folder(model)
    # The folder's name is the first part of the version that results report.
    name = model_version(model).rpartition("@")[0]
    described = {
        "modelName": "leftbehind",
        "modelVersion": "1.0",
        "handler": "handler.py",
        "configFile": "config.yaml",
    }
    manifest = {"runtime": "python", "description": version("leftbehind"), "model": described}
    config = {
        "minWorkers": 1,
        "maxWorkers": 1,
        "batchSize": batch_size,
        "maxBatchDelay": 1,
        "leftbehind": {"model": f"models/{name}", "runtime": runtime, "threads": 1},
    }
    with drafted(out / ARCHIVE) as draft, zipfile.ZipFile(draft, "w") as archive:
        archive.writestr("MAR-INF/MANIFEST.json", json.dumps(manifest))
        # JSON is YAML.
        archive.writestr("config.yaml", json.dumps(config, ensure_ascii=False))
        archive.writestr("handler.py", _HANDLER)
        for file in filter(Path.exists, model_files(folder)):
            archive.writestr(f"models/{name}/{file.name}", file.read_bytes())
    # It may hold the user's own settings by now.
    if (out / PROPERTIES).exists():
        return [out / ARCHIVE]
    (out / PROPERTIES).write_text(_PROPERTIES)
    return [out / ARCHIVE, out / PROPERTIES]
