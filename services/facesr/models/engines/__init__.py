"""From ONNX files to a Triton model repository of TensorRT engines."""
