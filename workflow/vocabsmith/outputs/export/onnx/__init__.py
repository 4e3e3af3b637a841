"""`export.onnx`: an encoder for onnxruntime and transformers.js."""
