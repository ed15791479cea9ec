# Where bins start, and which of them get a row. `added` lists only the added rows.
# In every file here, a time without a date is on 2025-01-06.

- name: the span runs from the first row's bin to the last row's bin
  columns: {k: text, ts: timestamp, v: int}
  clause: PARTITION BY k ORDER BY ts BIN WIDTH INTERVAL 15 MINUTES FILL (v BFILL) BIN_START IS_GENERATED
  rows:
    - [one on the grid, 10:00, 1]
    - [one off the grid, 10:07, 2]
    - [two in a bin, 10:01, 3]
    - [two in a bin, 10:14, 4]
    - [no gap, 10:00, 5]
    - [no gap, 10:15, 6]
    - [late end, 10:00, 7]
    - [late end, 10:31, 8]
    - [a microsecond off, 10:14:59.999999, 9]
    - [a microsecond off, 10:15:00.000001, 10]
  added:
    - [one off the grid, 10:00, 2]
    - [two in a bin, 10:00, 3]
    - [late end, 10:15, 8]
    - [late end, 10:30, 8]
    - [a microsecond off, 10:00, 9]
    - [a microsecond off, 10:15, 10]

- name: times before 1970 round down, also by a fraction of a second
  columns: {k: int, ts: timestamp, v: int}
  clause: PARTITION BY k ORDER BY ts BIN WIDTH INTERVAL 7 MINUTES FILL (v FFILL) BIN_START AS bucket
  rows:
    - [1, 1969-12-31 23:40, 1]
    - [1, 1970-01-01 00:01, 2]
    - [2, 1969-12-31 23:59:59.999999, 3]
    - [3, 1969-12-31 23:52:59.5, 4]
  added:
    - [1, 1969-12-31 23:39, null]
    - [1, 1969-12-31 23:46, 1]
    - [1, 1969-12-31 23:53, 1]
    - [1, 1970-01-01 00:00, 1]
    - [2, 1969-12-31 23:53, null]
    - [3, 1969-12-31 23:46, null]

- name: an origin long after the rows, with a fraction of a second
  columns: {ts: timestamp, v: int}
  clause: ORDER BY ts BIN WIDTH INTERVAL 1 HOUR ALIGN TO TIMESTAMP '2400-01-01 00:07:00.25' BIN_START
  rows: [[10:00, 1], [11:07:00.25, 2], [12:30, 3]]
  added: [[09:07:00.25, null], [10:07:00.25, null], [12:07:00.25, null]]

- name: a width below a second
  columns: {ts: timestamp, v: int}
  clause: ORDER BY ts BIN WIDTH INTERVAL 250 MILLISECONDS FILL (v LINEAR)
  rows: [[10:00:00, 0], [10:00:01, 100]]
  added: [[10:00:00.25, 25], [10:00:00.5, 50], [10:00:00.75, 75]]

- name: a width of one microsecond, far from 1970
  columns: {ts: timestamp, v: int}
  clause: ORDER BY ts BIN WIDTH INTERVAL 1 MICROSECOND FILL (v LINEAR)
  rows: [[9999-12-31 23:59:59.999996, 0], [9999-12-31 23:59:59.999999, 30]]
  added: [[9999-12-31 23:59:59.999997, 10], [9999-12-31 23:59:59.999998, 20]]

- name: weeks start on Thursday, as 1970 did
  columns: {ts: date, v: int}
  clause: ORDER BY ts BIN WIDTH INTERVAL 1 WEEK BIN_START
  session_zone: Pacific/Kiritimati
  rows: [[1969-12-20, 1], [1970-01-08, 2]]
  added: [[1969-12-18, null], [1969-12-25, null], [1970-01-01, null]]

- name: dates with an origin, bounds and a MAX GAP of part of a day
  columns: {ts: date, v: int}
  clause: >-
    ORDER BY ts BIN WIDTH INTERVAL 48 HOURS ALIGN TO '2024-02-27' FROM DATE '2024-02-24' TO '2024-03-12'
    MAX GAP INTERVAL 108 HOURS FILL (v LINEAR)
  session_zone: Pacific/Pago_Pago
  rows: [[2024-02-27, 0], [2024-03-02, 8], [2024-03-07, 9], [2024-03-08, 1]]
  added: [[2024-02-25, null], [2024-02-29, 4], [2024-03-10, null]]

- name: a zone-less column knows nothing of the session's clock changes
  columns: {ts: timestamp, v: int}
  clause: >-
    ORDER BY ts BIN WIDTH INTERVAL 1 HOUR ALIGN TO TIMESTAMP '2025-03-09 02:30:00'
    FROM TIMESTAMP '2025-03-09 02:00:00' TO TIMESTAMP_NTZ '2025-03-09 05:00:00' FILL (v LINEAR) BIN_START
  session_zone: America/New_York
  rows: [[2025-03-09 01:30, 0], [2025-03-09 04:30, 30]]
  added: [[2025-03-09 02:30, 10], [2025-03-09 03:30, 20]]

- name: the first and last days of the calendar, and the days that 1582 left out
  columns: {k: int, ts: timestamp, v: int}
  clause: PARTITION BY k ORDER BY ts BIN WIDTH INTERVAL 1 DAY FILL (v LINEAR) BIN_START
  rows:
    - [1, 0001-01-01 06:00, 0]
    - [1, 0001-01-02 06:00, 24]
    - [2, 9999-12-30 12:00, 0]
    - [2, 9999-12-31 23:59:59.999999, 36]
    - [3, 1582-10-04 00:00, 0]
    - [3, 1582-10-06 00:00, 2]
  added:
    - [1, 0001-01-01 00:00, null]
    - [1, 0001-01-02 00:00, 18]
    - [2, 9999-12-30 00:00, null]
    - [2, 9999-12-31 00:00, 12]
    - [3, 1582-10-05 00:00, 1]

- name: dates in the years 1 and 9999
  columns: {k: int, ts: date, v: int}
  clause: PARTITION BY k ORDER BY ts BIN WIDTH INTERVAL 1 DAY FILL (v LINEAR)
  rows: [[1, 0001-01-01, 0], [1, 0001-01-03, 2], [2, 9999-12-29, 0], [2, 9999-12-31, 2]]
  added: [[1, 0001-01-02, 1], [2, 9999-12-30, 1]]

- name: instants in the years 1 and 9999
  columns: {k: int, ts: timestamptz, v: int}
  clause: PARTITION BY k ORDER BY ts BIN WIDTH INTERVAL 1 DAY FILL (v LINEAR)
  rows:
    - [1, 0001-01-01 00:00Z, 0]
    - [1, 0001-01-03 00:00Z, 2]
    - [2, 9999-12-29 00:00Z, 0]
    - [2, 9999-12-31 00:00Z, 2]
  added: [[1, 0001-01-02 00:00Z, 1], [2, 9999-12-30 00:00Z, 1]]

- name: several keys, with NULL in each, and text that differs only in case or spaces
  columns: {a: text, ts: timestamp, b: int, v: int}
  clause: PARTITION BY a, b ORDER BY ts BIN WIDTH INTERVAL 1 HOUR FILL (v FFILL)
  rows:
    - [null, 10:00, null, 1]
    - [null, 12:00, null, 0]
    - [null, 10:00, 0, 2]
    - [null, 12:00, 0, 0]
    - ["", 10:00, null, 3]
    - ["", 12:00, null, 0]
    - [x, 10:00, 1, 4]
    - [x, 12:00, 1, 0]
    - [X, 11:00, 1, 5]
    - ["x ", 11:00, 1, 6]
  added: [[null, 11:00, null, 1], [null, 11:00, 0, 2], ["", 11:00, null, 3], [x, 11:00, 1, 4]]

- name: keys of other types
  columns: {a: date, b: boolean, c: "decimal(5,2)", d: double, ts: timestamp}
  clause: PARTITION BY a, b, c, d ORDER BY ts BIN WIDTH INTERVAL 1 HOUR
  rows:
    - [2020-01-01, true, 1.50, 0.1, 10:00]
    - [2020-01-01, true, 1.50, 0.1, 12:00]
    - [2020-01-01, false, 1.50, 0.1, 11:00]
  added: [[2020-01-01, true, 1.50, 0.1, 11:00]]

- name: a table of nothing but times
  columns: {ts: timestamp}
  clause: ORDER BY ts BIN WIDTH INTERVAL 1 HOUR IS_GENERATED AS added
  rows: [[10:00], [10:00], [null], [null], [12:00]]
  added: [[11:00]]

- name: no rows, with every option
  columns: {k: text, ts: timestamptz, v: "decimal(5,2)", w: int}
  clause: >-
    PARTITION BY k ORDER BY ts BIN WIDTH INTERVAL 1 DAY IS_GENERATED MAX GAP INTERVAL 9 DAYS BIN_START
    FILL (v LINEAR, w CONSTANT 1) FROM '2025-01-01' TO '2025-01-05' ALIGN TO '2025-01-01 06:00:00'
  rows: []
  added: []

- name: only NULL times, with a range and no partition
  columns: {ts: timestamp, v: int}
  clause: ORDER BY ts BIN WIDTH INTERVAL 1 DAY FROM '2025-01-01' TO '2025-01-05' FILL (v BFILL) BIN_START
  rows: [[null, 1], [null, null]]
  added: []
