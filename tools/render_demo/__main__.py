"""Write each scene's two pictures and its mask."""

import argparse
import zlib
from pathlib import Path

from PIL import Image

from . import __doc__ as usage
from . import render
from .bench import bench
from .body import body
from .camera import photograph
from .materials import Array
from .scenes import BEFORE, Shot, after_shots
from .street import street

PICTURES = Path("services/leftbehind/demo/pictures")
MASKS = Path("tests/data/demo-masks")
APERTURE = 0.004


def main() -> None:
    """Render the scenes named on the command line, or all of them."""
    shots = after_shots()
    parser = argparse.ArgumentParser(
        description=usage, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("scenes", nargs="*", help=f"any of {', '.join(shots)} (default: all)")
    parser.add_argument("--width", type=int, default=960, help="in pixels")
    parser.add_argument("--samples", type=int, default=48, help="light paths for each pixel")
    parser.add_argument("--root", type=Path, default=Path(), help="the folder to write under")
    args = parser.parse_args()
    if unknown := set(args.scenes) - set(shots):
        parser.error(f"no such scene: {', '.join(sorted(unknown))}")
    cabin = bench() + body()

    def trace(shot: Shot) -> Array:
        meshes = cabin + street(shot.street) + shot.left + shot.over_lens
        return render.radiance(meshes, shot.sun, args.width, args.samples, APERTURE)

    before = trace(BEFORE)
    (args.root / MASKS).mkdir(parents=True, exist_ok=True)
    for name in args.scenes or shots:
        folder = args.root / PICTURES / name
        folder.mkdir(parents=True, exist_ok=True)
        for moment, light in (("before", before), ("after", trace(shots[name]))):
            seed = zlib.crc32(f"{name}/{moment}".encode())
            (folder / f"{moment}.jpg").write_bytes(photograph(light, seed))
        mask = render.mask(shots[name].left, cabin, args.width)
        Image.fromarray(mask).save(args.root / MASKS / f"{name}.png", optimize=True)
        print(folder, flush=True)


if __name__ == "__main__":
    main()
