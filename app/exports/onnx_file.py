"""Turning a model's file into an ONNX file, which a helper process does."""

from pathlib import Path

import ensembles

# An export takes up to about this many times the memory of the loaded model.
MEMORY_PER_MODEL_BYTE = 8


def write_onnx(model_file: Path, destination: Path) -> None:
    destination.write_bytes(ensembles.to_onnx(ensembles.load(model_file)))
