apiVersion: v2
name: gleason-grader
description: Gleason score and ISUP grade group from scanned prostate biopsies, over gRPC. For research use.
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
