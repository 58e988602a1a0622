"""What several test modules share: arrays, toy packages, ONNX models and references."""
