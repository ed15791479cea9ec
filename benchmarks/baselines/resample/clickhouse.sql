WITH joined AS (
  SELECT device, ts, temperature, status, if(temperature IS NULL, NULL, toUInt32(ts)) AS t, 0 AS on_grid FROM readings
  UNION ALL
  SELECT device, toDateTime(second), NULL, NULL, NULL, 1
  FROM (SELECT device, toUInt32(toStartOfMinute(min(ts))) AS low, toUInt32(max(ts)) AS high FROM readings GROUP BY device)
  ARRAY JOIN range(low, high + 1, 60) AS second
), carried AS (
  SELECT *, anyLast(temperature) OVER up AS v0, anyLast(t) OVER up AS t0, anyLast(status) OVER up AS last_status,
         anyLast(temperature) OVER down AS v1, anyLast(t) OVER down AS t1
  FROM joined
  WINDOW up AS (PARTITION BY device ORDER BY ts, on_grid ROWS UNBOUNDED PRECEDING),
         down AS (PARTITION BY device ORDER BY ts DESC, on_grid DESC ROWS UNBOUNDED PRECEDING)
)
SELECT device, ts, if(toUInt32(ts) = t0, v0, v0 + (v1 - v0) * (toUInt32(ts) - t0) / (t1 - t0)) AS temperature,
       last_status AS status
FROM carried WHERE on_grid = 1
