# Three images, chosen with --target. Build from the checkout's root, as `make images` does.
#
#   slim  preprocess, watershed, notifier, console, capture without cameras, inference before a
#         RayService
#   cpu   any service: adds ONNX Runtime, OpenVINO, Ray, PyAV and the weights
#   cuda  adds PyTorch, whose wheels carry CUDA's libraries

ARG BASE=python:3.11.13-slim-bookworm

FROM ${BASE} AS environment
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_ROOT_USER_ACTION=ignore
RUN python -m venv --without-pip /opt/leftbehind
ENV INSTALL="pip --python /opt/leftbehind/bin/python install --constraint constraints.txt" \
    UNINSTALL="pip --python /opt/leftbehind/bin/python uninstall --yes"
WORKDIR /source
COPY pyproject.toml constraints.txt LICENSE ./
# With no source, so that a change to the code leaves the dependencies' layers as they are.
RUN mkdir services && touch README.md

FROM environment AS slim-dependencies
RUN $INSTALL '.[services]' && $UNINSTALL leftbehind onnxruntime openvino openvino-telemetry

FROM environment AS cpu-dependencies
RUN $INSTALL '.[serve]' && $UNINSTALL leftbehind

FROM environment AS cuda-dependencies
RUN $INSTALL '.[serve,gpu]' && $UNINSTALL leftbehind

FROM environment AS package
COPY README.md ./
COPY services services
RUN $INSTALL --no-deps .

FROM package AS package-without-weights
# preprocess runs the matcher in OpenCV.
RUN find /opt/leftbehind/lib/python3*/site-packages/leftbehind/models/weights \
    -type f ! -name matcher.onnx -delete

FROM ${BASE} AS runtime
# tini collects Ray's orphans, and KubeRay's probes call wget.
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends tini wget \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 10001 --user-group --home-dir /tmp --no-create-home leftbehind \
 && install --directory --owner leftbehind --group leftbehind --mode 700 /data
ENV PATH=/opt/leftbehind/bin:$PATH HOME=/tmp LEFTBEHIND_HOST=0.0.0.0 LEFTBEHIND_DATA_DIR=/data
USER 10001:10001
EXPOSE 8080 8470 8471 50051
ENTRYPOINT ["tini", "--", "leftbehind"]
CMD ["--help"]

FROM runtime AS slim
COPY --from=slim-dependencies /opt/leftbehind /opt/leftbehind
COPY --from=package-without-weights /opt/leftbehind /opt/leftbehind

FROM runtime AS cuda
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility LD_LIBRARY_PATH=/usr/local/nvidia/lib64
COPY --from=cuda-dependencies /opt/leftbehind /opt/leftbehind
COPY --from=package /opt/leftbehind /opt/leftbehind

FROM runtime AS cpu
COPY --from=cpu-dependencies /opt/leftbehind /opt/leftbehind
COPY --from=package /opt/leftbehind /opt/leftbehind
