name: sensors
profile: sensors

flags:
  send_anonymous_usage_stats: false
  version_check: false

vars:
  gfc_targets: [duckdb, postgres, spark]
  bin_minutes: 15
  report_start: "2026-01-05 09:00:00"
  report_end: "2026-01-05 13:00:00"

seeds:
  sensors:
    readings:
      +column_types:
        ts: timestamp
        temperature: decimal(4, 1)
        batch: integer
