# Each alert has an entry in docs/operations/runbook.md.
groups:
  - name: afterturn
    rules:
      - alert: AfterturnUnreachable
        expr: up{job="afterturn"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Prometheus cannot read the metrics."
      - alert: AfterturnWorkerMissing
        expr: afterturn_workers_alive == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Nothing runs for {{ $labels.role }}."
      - alert: AfterturnNodeDown
        expr: afterturn_nodes{state="down"} > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "A node of the cluster has stopped sending heartbeats."
      - alert: AfterturnBrokerDown
        expr: afterturn_broker_down == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Jobs cannot be published."
      - alert: AfterturnDiskUnwritable
        expr: afterturn_disk_unwritable == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "A home refuses writes, so events are refused."
      - alert: AfterturnJournalDamaged
        expr: afterturn_damaged_journals > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "A store's journal is damaged."
      - alert: AfterturnLedgerRebuilt
        expr: afterturn_ledger_rebuilt == 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "The ledger was damaged or missing, and was rebuilt."
      - alert: AfterturnProviderDown
        expr: afterturn_provider_down == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.stage }} waits for the model provider."
      - alert: AfterturnLiveWorkLate
        expr: max without (stage) (afterturn_queue_oldest_seconds{lane="live", stage!~"dream|evolve"}) > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A live event has waited for over five minutes."
      - alert: AfterturnBacklogOld
        expr: afterturn_oldest_pending_seconds > 86400
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "An event has waited for over a day."
      - alert: AfterturnDeadLetters
        expr: afterturn_dead_letters > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.stage }} has dead letters."
      - alert: AfterturnLockContention
        expr: rate(afterturn_lock_wait_seconds_sum[5m]) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Jobs spend much of their time waiting for locks."
      - alert: AfterturnMostlyDropped
        expr: sum without (verdict) (increase(afterturn_verdicts_total{verdict="drop"}[1h])) > 50 + sum without (verdict) (increase(afterturn_verdicts_total{verdict!="drop"}[1h]))
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Validation drops most candidates."
      - alert: AfterturnLeftPaused
        expr: afterturn_paused == 1 or afterturn_paused_stores > 0
        for: 6h
        labels: {severity: warning}
        annotations:
          summary: "A pause has lasted six hours."
