# From the repository's root: docker build -f deploy/docker/triton.Dockerfile -t facesr-triton:0.6.0 .
# It holds Triton, and `facesr export --tensorrt` to build the engines where they will run.
FROM nvcr.io/nvidia/tritonserver:26.12-py3
WORKDIR /source
COPY . .
# The base image's Python is Triton's. facesr gets its own, in a folder that user 1000 can read.
COPY --from=ghcr.io/astral-sh/uv:0.14.0 /uv /usr/local/bin/
ENV UV_PYTHON_INSTALL_DIR=/opt/python
RUN uv venv --no-cache --no-project --seed --python 3.14 /opt/facesr
RUN /opt/facesr/bin/pip install --no-cache-dir --constraint constraints.txt . onnx
# Only the bindings, of the base image's own version. So the very library that Triton loads builds the engines.
RUN /opt/facesr/bin/pip install --no-cache-dir --no-deps "tensorrt-cu13-bindings==${TRT_VERSION%%[+-]*}"
RUN /opt/facesr/bin/python -c "import pathlib, site; pathlib.Path(site.getsitepackages()[0], 'tensorrt.py').write_text('from tensorrt_bindings import *\nfrom tensorrt_bindings import __version__\n')"
RUN /opt/facesr/bin/python -c "import tensorrt; assert int(tensorrt.__version__.split('.')[0]) >= 11" \
    && ln -s /opt/facesr/bin/facesr /usr/local/bin/
WORKDIR /opt/tritonserver
USER 1000
