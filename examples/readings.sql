-- A row every 15 minutes for each device. A silence of more than an hour stays open.
SELECT *
FROM readings GAP FILL (
  PARTITION BY device
  ORDER BY ts
  BIN WIDTH INTERVAL 15 MINUTES
  FILL (temperature LINEAR, battery FFILL)
  MAX GAP INTERVAL 1 HOUR
  IS_GENERATED
)
ORDER BY device, ts;
