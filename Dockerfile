# One image for both services and the command line. `--target gpu` adds CUDA for running without Triton.
ARG BASE=python:3.11.13-slim-bookworm

FROM ${BASE} AS build
ENV PIP_NO_CACHE_DIR=1 PIP_CONSTRAINT=/src/constraints.txt
COPY . /src
RUN python3 -m venv /opt/gleason && /opt/gleason/bin/pip install /src

FROM build AS build-gpu
RUN /opt/gleason/bin/pip install "/src[gpu]"

FROM build AS build-cpu
RUN rm -f /opt/gleason/lib/*/site-packages/onnxruntime/capi/libonnxruntime_providers_cuda.so

FROM ${BASE} AS runtime
# A new volume takes the owner of its mount point.
RUN useradd --uid 10001 --create-home gleason && install -d -o gleason /mnt/store /mnt/models
ENV PATH=/opt/gleason/bin:$PATH GLEASON_STORE=/mnt/store
USER 10001
WORKDIR /home/gleason
ENTRYPOINT ["gleason"]
CMD ["--help"]

FROM runtime AS gpu
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
COPY --from=build-gpu /opt/gleason /opt/gleason

FROM runtime AS cpu
COPY --from=build-cpu /opt/gleason /opt/gleason
