WITH buckets AS (
  SELECT device, toStartOfMinute(r.ts) AS ts, avg(r.temperature) AS temperature, max(r.status) AS status, count(*) AS n
  FROM readings AS r GROUP BY 1, 2
), grid AS (
  SELECT device, toDateTime(second) AS ts
  FROM (SELECT device, toUInt32(toStartOfMinute(min(ts))) AS low, toUInt32(max(ts)) AS high FROM readings GROUP BY device)
  ARRAY JOIN range(low, high + 1, 60) AS second
), carried AS (
  SELECT *, anyLast(temperature) OVER up AS v0, anyLast(t) OVER up AS t0, anyLast(status) OVER up AS last_status,
         anyLast(temperature) OVER down AS v1, anyLast(t) OVER down AS t1
  FROM (SELECT *, if(temperature IS NULL, NULL, toUInt32(ts)) AS t FROM grid LEFT JOIN buckets USING (device, ts))
  WINDOW up AS (PARTITION BY device ORDER BY ts ROWS UNBOUNDED PRECEDING),
         down AS (PARTITION BY device ORDER BY ts DESC ROWS UNBOUNDED PRECEDING)
)
SELECT device, ts, coalesce(c.temperature, v0 + (v1 - v0) * (toUInt32(ts) - t0) / (t1 - t0)) AS temperature,
       last_status AS status, n
FROM carried AS c
