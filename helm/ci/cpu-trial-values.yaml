# One of everything, on one volume, with no GPU and nothing to prepare.
storage:
  size: 10Gi
grading:
  env: {GLEASON_KEEP_DAYS: "30"}
