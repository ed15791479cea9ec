# Zoned columns. Each case also runs without its TIME ZONE, in a session of that zone.

- name: a skipped midnight moves forward by the jump
  columns: {ts: timestamptz, v: int}
  clause: ORDER BY ts BIN WIDTH INTERVAL 1 DAY TIME ZONE 'America/Sao_Paulo' FILL (v LINEAR) BIN_START
  rows: [[2017-10-14 00:00-03, 0], [2017-10-15 01:30-02, null], [2017-10-17 00:00-02, 71]]
  added: [[2017-10-15 01:00-02, 24], [2017-10-16 00:00-02, 47]]

- name: a repeated midnight is the later instant
  columns: {ts: timestamptz, v: int}
  clause: ORDER BY ts BIN WIDTH INTERVAL 1 DAY TIME ZONE 'America/Havana' FILL (v FFILL) BIN_START
  rows: [[2024-11-03 00:00-04, 1], [2024-11-03 00:30-04, 2], [2024-11-04 00:00-05, 3]]
  added: [[2024-11-02 00:00-04, null], [2024-11-03 00:00-05, 2]]

- name: a start in the repeated hour is the later instant, also from an origin in summer
  columns: {ts: timestamptz}
  clause: ORDER BY ts BIN WIDTH INTERVAL 1 DAY TIME ZONE 'Europe/Berlin' ALIGN TO '2025-07-01 02:30' BIN_START
  rows: [[2025-10-25 02:30+02], [2025-10-26 02:45+02], [2025-10-27 02:30+01]]
  added: [[2025-10-26 02:30+01]]

- name: a change of half an hour
  columns: {k: int, ts: timestamptz, v: int}
  clause: PARTITION BY k ORDER BY ts BIN WIDTH INTERVAL 24 HOURS TIME ZONE 'Australia/Lord_Howe' FILL (v LINEAR)
  rows:
    - [1, 2025-04-06 00:00+11, 0]
    - [1, 2025-04-08 00:00+10:30, 485]
    - [2, 2025-10-05 00:00+10:30, 0]
    - [2, 2025-10-07 00:00+11, 475]
  added: [[1, 2025-04-07 00:00+10:30, 245], [2, 2025-10-06 00:00+11, 235]]

- name: hours count from the zone's midnight of 1970, whose offset was another
  columns: {ts: timestamptz}
  clause: ORDER BY ts BIN WIDTH INTERVAL 1 HOUR TIME ZONE 'Asia/Kathmandu' BIN_START
  rows: [[2025-01-06 10:00+05:45], [2025-01-06 11:00+05:45]]
  added: [[2025-01-06 09:15+05:45], [2025-01-06 10:15+05:45]]

- name: days follow a zone whose offset has changed since 1970
  columns: {k: int, ts: timestamptz}
  clause: PARTITION BY k ORDER BY ts BIN WIDTH INTERVAL 1 DAY TIME ZONE 'Asia/Singapore' BIN_START
  rows: [[1, 1981-12-31 00:00+07:30], [1, 1982-01-02 00:00+08], [2, 2025-01-06 10:00+08]]
  added: [[1, 1982-01-01 00:00+08], [2, 2025-01-06 00:00+08]]

- name: a skipped day adds one row, not two
  columns: {k: int, ts: timestamptz}
  clause: PARTITION BY k ORDER BY ts BIN WIDTH INTERVAL 1 DAY TIME ZONE 'Pacific/Apia' BIN_START
  rows:
    - [1, 2011-12-29 00:00-10]
    - [1, 2012-01-01 00:00+14]
    - [2, 2011-12-29 00:00-10]
    - [2, 2011-12-31 00:00+14]
    - [2, 2012-01-02 00:00+14]
    - [3, 2011-12-31 05:00+14]
  added: [[1, 2011-12-31 00:00+14], [2, 2012-01-01 00:00+14], [3, 2011-12-31 00:00+14]]

- name: a width under a day steps in elapsed time
  columns: {ts: timestamptz}
  clause: ORDER BY ts BIN WIDTH INTERVAL 12 HOURS TIME ZONE 'America/New_York'
  rows: [[2025-03-09 00:00-05], [2025-03-10 02:00-04]]
  added: [[2025-03-09 13:00-04], [2025-03-10 01:00-04]]

- name: of 36 hours, whole days step on the calendar and the rest in elapsed time, on both sides of the origin
  columns: {k: int, ts: timestamptz}
  clause: >-
    PARTITION BY k ORDER BY ts BIN WIDTH INTERVAL 36 HOURS TIME ZONE 'Europe/Berlin' ALIGN TO '2025-03-29'
    BIN_START
  rows:
    - [1, 2025-03-29 00:00+01]
    - [1, 2025-04-02 12:00+02]
    - [2, 2024-10-26 00:00+02]
    - [2, 2024-10-28 12:00+01]
  added:
    - [1, 2025-03-30 13:00+02]
    - [1, 2025-04-01 00:00+02]
    - [2, 2024-10-25 12:00+02]
    - [2, 2024-10-27 00:00+02]

- name: literals are read in the zone, unless they carry an offset
  columns: {ts: timestamptz}
  clause: >-
    ORDER BY ts BIN WIDTH INTERVAL 30 MINUTES TIME ZONE 'Europe/Berlin'
    FROM TIMESTAMP '2025-10-26 02:30:00' TO TIMESTAMP '2025-10-26 03:00:00Z'
  rows: [[2025-10-26 00:00+02]]
  added: [[2025-10-26 02:30+01], [2025-10-26 03:00+01], [2025-10-26 03:30+01]]

- name: bin 0 starts at the origin itself, even the earlier of two alike
  columns: {ts: timestamptz}
  clause: ORDER BY ts BIN WIDTH INTERVAL 1 DAY TIME ZONE 'Europe/Berlin' ALIGN TO '2025-10-26 02:30:00+02:00' BIN_START
  rows: [[2025-10-25 02:30+02], [2025-10-26 02:45+02], [2025-10-27 02:30+01]]
  added: [[2025-10-26 02:30+02]]

- name: a MAX GAP of days is elapsed time
  columns: {k: text, ts: timestamptz}
  clause: PARTITION BY k ORDER BY ts BIN WIDTH INTERVAL 1 DAY TIME ZONE 'Europe/Berlin' MAX GAP INTERVAL 2 DAYS
  rows:
    - [47 hours, 2025-03-29 00:00+01]
    - [47 hours, 2025-03-31 00:00+02]
    - [49 hours, 2025-10-25 00:00+02]
    - [49 hours, 2025-10-27 00:00+01]
  added: [[47 hours, 2025-03-30 00:00+01]]

- name: months and their MAX GAP follow the local calendar
  columns: {k: int, ts: timestamptz, v: int}
  clause: >-
    PARTITION BY k ORDER BY ts BIN WIDTH INTERVAL 1 MONTH TIME ZONE 'Australia/Sydney' MAX GAP INTERVAL 2 MONTHS
    FILL (v LINEAR) BIN_START
  rows:
    - [1, 2025-03-01 00:00+11, 0]
    - [1, 2025-05-01 00:00+10, 1465]
    - [2, 2025-09-01 00:00+10, 0]
    - [2, 2025-11-01 00:00:01+11, 0]
  added: [[1, 2025-04-01 00:00+11, 744]]
