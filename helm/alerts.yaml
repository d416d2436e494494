# For the chart and for Compose. docs/operations.md has the remedy for each.
groups:
  - name: gleason-grader
    rules:
      - alert: GleasonDown
        expr: max by (namespace, job) (up{job=~"gleason-.*"}) == 0 or absent(up{job="gleason-grading"})
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "No replica of {{ $labels.job }} answers."}
      - alert: GleasonDependencyDown
        expr: min by (namespace, dependency) (gleason_ready) == 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "A replica cannot use its {{ $labels.dependency }}."}
      - alert: GleasonQueueOld
        expr: >-
          max by (namespace, priority) (gleason_queue_age_seconds{priority="urgent"}) > 15 * 60
          or max by (namespace, priority) (gleason_queue_age_seconds{priority="routine"}) > 4 * 3600
        labels: {severity: critical}
        annotations: {summary: "A slide of {{ $labels.priority }} priority has waited too long."}
      - alert: GleasonStoreFull
        expr: sum by (namespace) (increase({__name__=~"gleason_(requests|slide_tries)_total", reason="STORE_FULL"}[10m])) > 0
        labels: {severity: critical}
        annotations: {summary: A disk is full.}
      - alert: GleasonSheddingLoad
        expr: sum by (namespace) (rate(gleason_requests_total{reason="BUSY"}[5m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations: {summary: Calls have been refused as too many for half an hour.}
      - alert: GleasonInternalErrors
        expr: sum by (namespace) (increase({__name__=~"gleason_(requests|slide_tries)_total", reason=~"INTERNAL|GAVE_UP"}[1h])) > 0
        labels: {severity: warning}
        annotations: {summary: "The program met a fault of its own, or a slide that kills its worker."}
      - alert: GleasonSlidesFail
        expr: >-
          sum by (namespace) (increase(gleason_slide_tries_total{outcome="failed"}[1h])) > 5
          > 0.1 * sum by (namespace) (increase(gleason_slide_tries_total{outcome!="retry"}[1h]))
        labels: {severity: warning}
        annotations: {summary: Over a tenth of the last hour's slides failed.}
      - alert: GleasonCallersRefused
        expr: sum by (namespace) (increase(gleason_requests_total{reason="UNAUTHENTICATED"}[15m])) > 10
        labels: {severity: warning}
        annotations: {summary: Many calls have no valid credentials.}
      - record: namespace:gleason_slides:increase1d
        expr: sum by (namespace) (increase(gleason_slides_total[1d]))
      - record: namespace:gleason_carcinoma:share1d
        expr: >-
          (sum by (namespace) (increase(gleason_slides_total{finding="FINDING_CARCINOMA"}[1d])) or 0 * namespace:gleason_slides:increase1d)
          / (namespace:gleason_slides:increase1d >= 100)
      - alert: GleasonFindingsDrift
        expr: abs(namespace:gleason_carcinoma:share1d - avg_over_time(namespace:gleason_carcinoma:share1d[14d] offset 1d)) > 0.15
        for: 1h
        labels: {severity: warning}
        annotations: {summary: The share of slides with carcinoma is over 15 points from its usual one.}
      - alert: GleasonUnfamiliarTissue
        expr: >-
          sum by (namespace) (increase(gleason_review_reasons_total{code="REVIEW_CODE_UNFAMILIAR_TISSUE"}[1d]))
          > 0.25 * (namespace:gleason_slides:increase1d >= 20)
        labels: {severity: warning}
        annotations: {summary: Over a quarter of the last day's slides are unlike the training data.}
