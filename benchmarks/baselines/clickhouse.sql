WITH grid AS (
  SELECT device, toDateTime(second) AS ts
  FROM (SELECT device, toUInt32(toStartOfMinute(min(ts))) AS low, toUInt32(max(ts)) AS high FROM readings GROUP BY device)
  ARRAY JOIN range(low, high + 1, 60) AS second
), joined AS (
  SELECT device, ts, temperature, status, alarms, note, NOT present AS added, if(temperature IS NULL, NULL, toUInt32(ts)) AS t
  FROM grid FULL JOIN (SELECT *, 1 AS present FROM readings) AS r USING (device, ts)
), carried AS (
  SELECT *, anyLast(temperature) OVER up AS v0, anyLast(t) OVER up AS t0, anyLast(status) OVER up AS last_status,
         anyLast(temperature) OVER down AS v1, anyLast(t) OVER down AS t1
  FROM joined
  WINDOW up AS (PARTITION BY device ORDER BY ts ROWS UNBOUNDED PRECEDING),
         down AS (PARTITION BY device ORDER BY ts DESC ROWS UNBOUNDED PRECEDING)
)
SELECT device, ts, if(added, v0 + (v1 - v0) * (toUInt32(ts) - t0) / (t1 - t0), c.temperature) AS temperature,
       if(added, last_status, c.status) AS status, if(added, 0, c.alarms) AS alarms, if(added, NULL, c.note) AS note
FROM carried AS c
