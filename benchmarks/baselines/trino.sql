WITH grid AS (
  SELECT device, ts
  FROM (SELECT device, date_trunc('minute', min(ts)) AS low, max(ts) AS high FROM readings GROUP BY device)
  CROSS JOIN UNNEST(sequence(low, high, INTERVAL '6' DAY)) AS c (chunk) -- a sequence holds at most 10,000
  CROSS JOIN UNNEST(sequence(chunk, least(chunk + INTERVAL '8639' MINUTE, high), INTERVAL '1' MINUTE)) AS g (ts)
), joined AS (
  SELECT device, ts, temperature, status, alarms, note, present IS NULL AS added, if(temperature IS NOT NULL, ts) AS t
  FROM grid FULL JOIN (SELECT *, TRUE AS present FROM readings) USING (device, ts)
), carried AS (
  SELECT *, lag(temperature) IGNORE NULLS OVER w AS v0, lag(t) IGNORE NULLS OVER w AS t0, lag(status) IGNORE NULLS OVER w AS last_status,
         lead(temperature) IGNORE NULLS OVER w AS v1, lead(t) IGNORE NULLS OVER w AS t1
  FROM joined
  WINDOW w AS (PARTITION BY device ORDER BY ts)
)
SELECT device, ts, if(added, v0 + (v1 - v0) * to_milliseconds(ts - t0) / to_milliseconds(t1 - t0), temperature) AS temperature,
       if(added, last_status, status) AS status, if(added, 0, alarms) AS alarms, note
FROM carried
