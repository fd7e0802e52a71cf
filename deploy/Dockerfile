# From the repository's root:
#   docker build -f deploy/Dockerfile -t ghostfill .
#   docker build -f deploy/Dockerfile -t ghostfill:cuda --build-arg BACKEND=cuda .
ARG BACKEND=cpu

FROM ubuntu:24.04 AS build-cpu
# Built for any processor with AVX2, since the image may run on another than this one.
ENV CMAKE_ARGS="-DLLAVA_BUILD=OFF -DGGML_NATIVE=OFF"
FROM ubuntu:24.04 AS run-cpu

FROM nvidia/cuda:12.8.1-devel-ubuntu24.04 AS build-cuda
ENV CMAKE_ARGS="-DLLAVA_BUILD=OFF -DGGML_NATIVE=OFF -DGGML_CUDA=ON"
FROM nvidia/cuda:12.8.1-runtime-ubuntu24.04 AS run-cuda

FROM build-${BACKEND} AS build
RUN apt-get update \
    && apt-get install -y --no-install-recommends build-essential ca-certificates python3-dev python3-venv \
    && rm -rf /var/lib/apt/lists/*
WORKDIR /source
COPY constraints.txt .
# A layer of its own: this compile takes minutes, and changes only with the pins.
RUN python3 -m venv /opt/ghostfill \
    && /opt/ghostfill/bin/pip install --no-cache-dir --constraint constraints.txt llama-cpp-python
COPY . .
RUN /opt/ghostfill/bin/pip install --no-cache-dir --constraint constraints.txt .

FROM run-${BACKEND}
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates libgomp1 python3 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 10001 ghostfill \
    && install -d -o ghostfill -m 700 /data
COPY --from=build /opt/ghostfill /opt/ghostfill
ENV PATH=/opt/ghostfill/bin:$PATH GHOSTFILL_HOME=/data GHOSTFILL_HOST=0.0.0.0 GHOSTFILL_UNLOAD_AFTER_S=0
USER 10001
VOLUME /data
EXPOSE 8012
HEALTHCHECK --start-period=15m \
    CMD ["python3", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8012/health')"]
ENTRYPOINT ["ghostfill"]
CMD ["serve"]
