#!/usr/bin/env bash
# Start real Triton on an x86-64 Linux host with no Docker and no GPU, on loopback.
#
#   deploy/triton-cpu.sh [MODEL_REPOSITORY] [GRPC_PORT]
#   deploy/triton-cpu.sh -- FLAG...        with tritonserver's own flags, and so its own default addresses
#   deploy/triton-cpu.sh --install         only install, into $GLEASON_TRITON_HOME (default .triton/)
#
# NVIDIA's PyTriton wheel holds the server but not its ONNX Runtime backend. triton_backend.py stands in
# for that, so that the production config.pbtxt loads unchanged.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
home=${GLEASON_TRITON_HOME:-$here/../.triton}
server=$home/dist/pytriton/tritonserver

if [ ! -e "$home/installed" ]; then
  "${PYTHON:-python3}" -m venv --clear "$home/venv"
  # With NumPy 2, Triton's Python backend returns empty outputs and no error.
  "$home/venv/bin/pip" install --quiet numpy==1.26.4 onnxruntime==1.32.0
  "$home/venv/bin/pip" install --quiet --no-deps --upgrade --target "$home/dist" nvidia-pytriton==0.7.0
  python=$("$home/venv/bin/python" -c 'import sysconfig; print(sysconfig.get_python_version())')
  if [ ! -d "$server/python_backend_stubs/$python" ]; then
    echo "Triton has no backend for Python $python; set PYTHON to one of:" "$(ls "$server/python_backend_stubs")" >&2
    exit 1
  fi
  install "$server/python_backend_stubs/$python/triton_python_backend_stub" "$server/backends/python/"
  chmod +x "$server/bin/tritonserver"
  touch "$home/installed"
fi
backend=$server/backends/onnxruntime/model.py
cmp -s "$here/triton_backend.py" "$backend" || install -D -m 644 "$here/triton_backend.py" "$backend"
[ "${1:-}" != --install ] || exit 0

libdir=$("$home/venv/bin/python" -c 'import sysconfig; print(sysconfig.get_config_var("LIBDIR"))')
export PATH=$home/venv/bin:$PATH LD_LIBRARY_PATH=$libdir${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
export ORT_DISABLE_TELEMETRY=1
if [ "${1:-}" = -- ]; then
  shift
else
  set -- --model-repository "${1:-$here/../model_repository}" \
    --grpc-address 127.0.0.1 --grpc-port "${2:-8001}" --allow-http false --allow-metrics false
fi
exec "$server/bin/tritonserver" --backend-directory "$server/backends" "$@"
