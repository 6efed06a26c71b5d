"""A model that lies in a bucket, as a folder on this machine."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from obstore.exceptions import BaseError

from leftbehind.models.catalogue import model_files
from leftbehind.models.errors import ModelError
from leftbehind.runtime.buckets import SCHEME, first_line, open_bucket


@contextmanager
def fetched_model(model: str, scratch_dir: Path) -> Iterator[str]:
    """Load it inside this block. Any model that is not in a bucket is passed through."""
    if not model.startswith(SCHEME):
        yield model
        return
    with tempfile.TemporaryDirectory(prefix="model-", dir=scratch_dir) as parent:
        # The folder's name is the first part of the model's version.
        folder = Path(parent, model.rstrip("/").rpartition("/")[2].strip(".") or "model")
        folder.mkdir()
        try:
            bucket = open_bucket(model)
            present = {found["path"] for found in bucket.list_with_delimiter()["objects"]}
            for file in model_files(folder):
                if file.name in present:
                    file.write_bytes(bucket.get(file.name).bytes())
        except (OSError, BaseError) as error:
            raise ModelError(f"cannot fetch {model}: {first_line(error)}") from None
        if not any(folder.iterdir()):
            raise ModelError(f"there is no model in {model}")
        try:
            yield str(folder)
        except ModelError as error:
            raise ModelError(str(error).replace(str(folder), model.rstrip("/"))) from None
