WITH buckets AS (
  SELECT device, date_trunc('minute', ts) AS ts, avg(temperature) AS temperature, max(status) AS status, count(*) AS n
  FROM readings GROUP BY 1, 2
), grid AS (
  SELECT device, ts
  FROM (SELECT device, date_trunc('minute', min(ts)) AS low, max(ts) AS high FROM readings GROUP BY device)
  CROSS JOIN UNNEST(sequence(low, high, INTERVAL '6' DAY)) AS c (chunk) -- a sequence holds at most 10,000
  CROSS JOIN UNNEST(sequence(chunk, least(chunk + INTERVAL '8639' MINUTE, high), INTERVAL '1' MINUTE)) AS g (ts)
), carried AS (
  SELECT *, lag(temperature) IGNORE NULLS OVER w AS v0, lag(t) IGNORE NULLS OVER w AS t0, lag(status) IGNORE NULLS OVER w AS last_status,
         lead(temperature) IGNORE NULLS OVER w AS v1, lead(t) IGNORE NULLS OVER w AS t1
  FROM (SELECT *, if(temperature IS NOT NULL, ts) AS t FROM grid LEFT JOIN buckets USING (device, ts))
  WINDOW w AS (PARTITION BY device ORDER BY ts)
)
SELECT device, ts, coalesce(temperature, v0 + (v1 - v0) * to_milliseconds(ts - t0) / to_milliseconds(t1 - t0)) AS temperature,
       coalesce(status, last_status) AS status, coalesce(n, 0) AS n
FROM carried
