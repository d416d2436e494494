# docker compose -f compose.yaml -f compose.gpu.yaml up
services:
  triton:
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]
  grading:
    environment:
      GLEASON_WORKERS: "6" # enough slides at once to keep the GPU fed
