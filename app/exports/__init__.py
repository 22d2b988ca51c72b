"""Models in other forms: one member to read or draw, and ONNX."""
