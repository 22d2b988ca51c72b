"""A model in other forms: one member to read or draw, and the whole as ONNX."""

from ensembles.model.exports.text import to_dot, to_rules
from ensembles.model.exports.view import MemberView, row_path, view_member
from ensembles.model.model import Model

__all__ = ["MemberView", "row_path", "to_dot", "to_onnx", "to_rules", "view_member"]


def to_onnx(model: Model) -> bytes:
    """The model as an ONNX file. Raises InputError for a model that ONNX cannot hold faithfully."""
    # Loading onnx would slow the start of every process, and few of them export.
    from ensembles.model.exports.onnx_model import export

    return export(model)
