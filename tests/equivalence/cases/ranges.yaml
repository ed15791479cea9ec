# FROM and TO, and MAX GAP.

- name: rows before, after, around and inside an off-grid range
  columns: {k: text, ts: timestamp, v: int, w: int}
  clause: >-
    PARTITION BY k ORDER BY ts BIN WIDTH INTERVAL 1 HOUR FROM '2025-01-06 09:00:00.000001'
    TO '2025-01-06 11:00:00.000001' FILL (v LINEAR, w BFILL) BIN_START
  rows:
    - [before, 05:30, 1, 1]
    - [after, 15:30, 2, 2]
    - [around, 00:00, 0, 3]
    - [around, 20:00, 200, 4]
    - [inside, 10:00, 5, 5]
    - [inside, 10:30, 6, 6]
  added:
    - [before, 10:00, null, null]
    - [before, 11:00, null, null]
    - [after, 10:00, null, 2]
    - [after, 11:00, null, 2]
    - [around, 10:00, 100, 4]
    - [around, 11:00, 110, 4]
    - [inside, 11:00, null, null]

- name: FROM is in the range and TO is not
  columns: {k: text, ts: timestamp}
  clause: PARTITION BY k ORDER BY ts BIN WIDTH INTERVAL 1 HOUR FROM '2025-01-06 09:00' TO '2025-01-06 11:00'
  rows: [[at from, 09:00], [at to, 11:00], [past to, 11:30]]
  added: [[at from, 10:00], [at to, 09:00], [at to, 10:00], [past to, 09:00], [past to, 10:00]]

- name: equal bounds add nothing
  columns: {ts: timestamp}
  clause: ORDER BY ts BIN WIDTH INTERVAL 1 HOUR FROM '2025-01-06 10:00' TO '2025-01-06 10:00'
  rows: [[08:30], [12:00]]
  added: []

- name: a range that holds no bin start adds nothing
  columns: {ts: timestamp}
  clause: ORDER BY ts BIN WIDTH INTERVAL 1 HOUR FROM '2025-01-06 10:10' TO '2025-01-06 10:50'
  rows: [[10:20], [12:00]]
  added: []

- name: a gap is elapsed time between rows, not a count of bins
  columns: {k: text, ts: timestamp}
  clause: PARTITION BY k ORDER BY ts BIN WIDTH INTERVAL 1 HOUR MAX GAP INTERVAL 90 MINUTES
  rows:
    - [equal, 10:45]
    - [equal, 12:15]
    - [just over, 10:45]
    - [just over, 12:15:00.000001]
  added: [[equal, 10:00], [equal, 11:00], [equal, 12:00], [just over, 10:00]]

- name: a MAX GAP below the width also limits the first row's bin
  columns: {k: int, ts: timestamp}
  clause: PARTITION BY k ORDER BY ts BIN WIDTH INTERVAL 1 HOUR MAX GAP INTERVAL 10 MINUTES
  rows: [[1, 10:10], [2, 10:11], [2, 10:55], [2, 11:05], [2, 12:01]]
  added: [[1, 10:00], [2, 11:00]]

- name: a row without a value ends a gap, and values cross a skipped gap
  columns: {ts: timestamp, v: int, f: int, b: int}
  clause: ORDER BY ts BIN WIDTH INTERVAL 1 HOUR MAX GAP INTERVAL 2 HOURS FILL (v LINEAR, f FFILL, b BFILL)
  rows: [[00:00, 0, 1, 1], [08:00, null, null, null], [10:00, null, null, null], [20:00, 200, 2, 2]]
  added: [[09:00, 90, 1, 2]]

- name: a gap is measured whole, even outside the range
  columns: {k: text, ts: timestamp}
  clause: >-
    PARTITION BY k ORDER BY ts BIN WIDTH INTERVAL 1 HOUR FROM '2025-01-06 10:00' TO '2025-01-06 12:00'
    MAX GAP INTERVAL 3 HOURS
  rows:
    - [from before, 07:00]
    - [from before, 11:00]
    - [last is near, 09:00]
    - [last is far, 08:59]
    - [first is near, 13:00]
    - [first is far, 13:01]
  added: [[last is near, 10:00], [last is near, 11:00], [first is near, 10:00], [first is near, 11:00]]

- name: the gaps at the edges are measured to off-grid bounds as written
  columns: {k: int, ts: timestamp}
  clause: >-
    PARTITION BY k ORDER BY ts BIN WIDTH INTERVAL 1 HOUR FROM '2025-01-06 08:30' TO '2025-01-06 12:30'
    MAX GAP INTERVAL 2 HOURS
  rows: [[1, 10:30], [2, 10:31], [3, 10:29]]
  added: [[1, 09:00], [1, 10:00], [1, 11:00], [1, 12:00], [2, 11:00], [2, 12:00], [3, 09:00], [3, 10:00]]

- name: a gap of a billion bins that MAX GAP skips
  columns: {ts: timestamp, v: int}
  clause: ORDER BY ts BIN WIDTH INTERVAL 1 SECOND MAX GAP INTERVAL 1 MINUTE FILL (v FFILL)
  rows: [[1990-01-01 00:00, 1], [10:00:00, null], [10:00:02, 2]]
  added: [[10:00:01, 1]]

- name: a gap of a billion bins that the range cuts short
  columns: {ts: timestamp, v: int}
  clause: ORDER BY ts BIN WIDTH INTERVAL 1 SECOND FROM '2025-01-06 10:00' TO '2025-01-06 10:00:02' FILL (v FFILL)
  rows: [[1990-01-01 00:00, 1], [2060-01-01 00:00, 2]]
  added: [[10:00:00, 1], [10:00:01, 1]]

- name: a range of a billion bins that MAX GAP skips
  columns: {ts: timestamp, v: int}
  clause: >-
    ORDER BY ts BIN WIDTH INTERVAL 1 SECOND FROM '1990-01-01' TO '2060-01-01' MAX GAP INTERVAL 1 MINUTE
  rows: [[10:00:00, 1], [10:00:02, 2]]
  added: [[10:00:01, null]]
