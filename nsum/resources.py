"""The folders that sit beside the package in a checkout, and inside it once installed."""

from pathlib import Path


def packaged(name: str) -> Path:
    """The folder `conf`, `experiments` or `slurm`."""
    package = Path(__file__).parent
    return package / name if (package / name).is_dir() else package.parent / name
