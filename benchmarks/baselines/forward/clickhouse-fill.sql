SELECT device, ts, temperature, status, alarms, note
FROM readings
ORDER BY device, ts WITH FILL STEP INTERVAL 1 MINUTE
INTERPOLATE (temperature, status)
