"""Turns ONNX files into a Triton model repository of TensorRT engines."""
