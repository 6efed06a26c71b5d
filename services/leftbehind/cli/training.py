"""The work behind `leftbehind train`, apart from its options so that `--help` stays quick."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import cv2
import typer
from rich import progress
from rich.console import Console
from torch import nn

from leftbehind.cli.errors import CommandError, UsageError
from leftbehind.models import registry
from leftbehind.models.catalogue import DEFAULT, SHIPPED, Network
from leftbehind.models.errors import ModelError
from leftbehind.models.export import export
from leftbehind.models.torch_runtime import best_device
from leftbehind.pair_folders import FolderError
from leftbehind.training.loop import Plan, Progress, train
from leftbehind.training.materials import read_materials
from leftbehind.training.recipes import RECIPES


def train_model(
    folder: Path, out: Path, seconds: float, start_from: str, chosen: Sequence[Network], seed: int
) -> None:
    resuming = Path(start_from).resolve() == out.resolve()
    if not resuming and any(network.weights(out).exists() for network in Network):
        raise UsageError(f"{out} already holds a model: pick another, or add --start-from {out}")
    try:
        materials = read_materials(folder)
        modules = {network: _starting_point(network, start_from) for network in Network}
        # A run that is killed at any time leaves every network there to go on from.
        for network, module in modules.items():
            registry.save_weights(module, network, out)
    except (FolderError, ModelError, OSError) as error:
        raise UsageError(error) from error

    on_gpu = best_device().type == "cuda"
    workers = max(1, cv2.getNumberOfCPUs() - 2) if on_gpu else 0
    shares = {network: RECIPES[network].time_share for network in chosen}
    columns = (*progress.Progress.get_default_columns(), progress.TextColumn("{task.fields[note]}"))
    with progress.Progress(*columns, console=Console(stderr=True)) as bar:
        for network, share in shares.items():
            plan = Plan(seconds * share / sum(shares.values()), seed, workers, echoes=int(on_gpu))
            report = partial(_show, bar, bar.add_task(network.value, total=1, note=""))
            try:
                train(network, modules[network], materials, plan, out, report)
            except FloatingPointError as error:
                raise CommandError(error) from error
        for network in bar.track(list(Network), task_id=bar.add_task("export", note="")):
            export(network, out)
    typer.echo(f"Trained. Use it with: --model {out} --detector {Network.YOLO.graph(out)}")


def _starting_point(network: Network, start_from: str) -> nn.Module:
    if start_from in ("imagenet", "scratch"):
        return registry.build(network, pretrained=start_from == "imagenet")
    return registry.load(network, SHIPPED if start_from == DEFAULT else Path(start_from))


def _show(bar: progress.Progress, task: progress.TaskID, state: Progress) -> None:
    note = f"{state.pairs:,} pairs, loss {sum(state.losses.values()):.2f}"
    bar.update(task, completed=state.share, note=note)
