global: {scrape_interval: 5s, evaluation_interval: 30s}
rule_files: [alerts.yaml]
scrape_configs:
  - {job_name: gleason-grading, static_configs: [{targets: ["grading:9091"]}]}
  - {job_name: gleason-tiling, static_configs: [{targets: ["tiling:9092"]}]}
  - {job_name: gleason-triton, static_configs: [{targets: ["triton:8002"]}]}
