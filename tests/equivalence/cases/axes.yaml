# Months, whole numbers and nanoseconds.

- name: LINEAR weighs months by their length
  columns: {ts: date, v: int}
  clause: ORDER BY ts BIN WIDTH INTERVAL 1 MONTH FILL (v LINEAR) BIN_START
  session_zone: America/Denver
  rows: [[1900-01-15, 0], [1900-04-02, 77]]
  added: [[1900-01-01, null], [1900-02-01, 17], [1900-03-01, 45], [1900-04-01, 76]]

- name: a month-end origin with a time of day, after the rows
  columns: {ts: timestamp}
  clause: ORDER BY ts BIN WIDTH INTERVAL 1 MONTH ALIGN TO TIMESTAMP '2030-01-31 12:00:00' BIN_START
  session_zone: Asia/Kolkata
  rows: [[2024-02-29 11:59:59.999999], [2024-04-30 12:00], [2024-05-31 11:00]]
  added: [[2024-01-31 12:00], [2024-02-29 12:00], [2024-03-31 12:00]]

- name: quarters within bounds, across 1970
  columns: {ts: timestamp, v: int}
  clause: ORDER BY ts BIN WIDTH INTERVAL 1 QUARTER FROM '1969-04-02' TO '1970-07-01' FILL (v FFILL)
  rows: [[1969-11-05 00:00, 1]]
  added: [[1969-07-01 00:00, null], [1969-10-01 00:00, null], [1970-01-01 00:00, 1], [1970-04-01 00:00, 1]]

- name: years from a leap day
  columns: {ts: date}
  clause: ORDER BY ts BIN WIDTH INTERVAL 2 YEARS ALIGN TO DATE '2024-02-29' BIN_START
  rows: [[2096-03-01], [2104-02-28]]
  added: [[2096-02-29], [2098-02-28], [2100-02-28], [2102-02-28]]

- name: months in the years 1 and 9999
  columns: {k: int, ts: timestamp}
  clause: PARTITION BY k ORDER BY ts BIN WIDTH INTERVAL 1 MONTH BIN_START
  rows: [[1, 0001-01-02 00:00], [1, 0001-02-01 00:00], [2, 9999-11-01 00:00], [2, 9999-12-31 23:59:59]]
  added: [[1, 0001-01-01 00:00], [2, 9999-12-01 00:00]]

- name: a MAX GAP of a month is clamped to the month's end, with a width of days
  columns: {k: int, ts: date}
  clause: PARTITION BY k ORDER BY ts BIN WIDTH INTERVAL 28 DAYS ALIGN TO '2025-01-31' MAX GAP INTERVAL 1 MONTH
  rows:
    - [1, 2025-01-31]
    - [1, 2025-03-01]
    - [2, 2025-02-28]
    - [2, 2025-03-29]
    - [3, 2025-03-28]
    - [3, 2025-04-28]
  added: [[3, 2025-04-25]]

- name: a MAX GAP of days, with a width of months
  columns: {ts: date}
  clause: ORDER BY ts BIN WIDTH INTERVAL 1 MONTH MAX GAP INTERVAL 59 DAYS
  rows: [[2025-01-01], [2025-03-01], [2025-05-01]]
  added: [[2025-02-01]]

- name: rooms by minute number
  columns: {building: int, room: int, minute_number: bigint, heat: double, humidity: double}
  clause: PARTITION BY building, room ORDER BY minute_number BIN WIDTH 1 FILL (heat LINEAR, humidity LINEAR)
  rows:
    - [100, 32, 24300481, 70.0, 0.33]
    - [100, 32, 24300484, 73.0, 0.37]
    - [200, 4, 24300483, 60.0, 0.1]
    - [200, 4, 24300485, 61.0, 0.09]
    - [100, 31, 24300481, 65.0, 0.2]
  added:
    - [100, 32, 24300482, 71.0, 0.3433333333333333]
    - [100, 32, 24300483, 72.0, 0.3566666666666667]
    - [200, 4, 24300484, 60.5, 0.095]

- name: negative numbers round down
  columns: {n: int, v: int}
  clause: ORDER BY n BIN WIDTH 10 FILL (v LINEAR) BIN_START IS_GENERATED
  rows: [[-21, 0], [9, 30], [null, 5]]
  added: [[-30, null], [-20, 1], [-10, 11], [0, 21]]

- name: numbers with an origin, bounds and MAX GAP
  columns: {n: smallint, v: int}
  clause: ORDER BY n BIN WIDTH 5 ALIGN TO -3 FROM -14 TO 32 MAX GAP 11 FILL (v BFILL) BIN_START
  rows: [[-3, 1], [9, 2], [20, 3], [21, 4]]
  added: [[-13, 1], [-8, 1], [12, 3], [17, 3], [22, null], [27, null]]

- name: numbers almost 2^63 apart
  columns: {n: bigint, v: int}
  clause: ORDER BY n BIN WIDTH 1 MAX GAP 2 FILL (v LINEAR)
  rows: [[-4611686018427387903, 0], [-4611686018427387901, 2], [4611686018427387901, 4], [4611686018427387903, 6]]
  added: [[-4611686018427387902, 1], [4611686018427387902, 5]]

- name: numbers at both ends of BIGINT
  past_a_limit: overflow|out of range|292 years|73 years|2\^63|too far|9.2e18
  columns: {n: bigint, v: int}
  clause: ORDER BY n BIN WIDTH 1 MAX GAP 2 FILL (v LINEAR)
  rows: [[-9223372036854775808, 0], [-9223372036854775806, 2], [9223372036854775805, 4], [9223372036854775807, 6]]
  added: [[-9223372036854775807, 1], [9223372036854775806, 5]]

- name: epoch nanoseconds as numbers
  columns: {n: bigint, v: bigint}
  clause: ORDER BY n BIN WIDTH 1000000000 FILL (v LINEAR) BIN_START
  rows: [[1736157600000000001, 1], [1736157602000000001, 2000000001]]
  added: [[1736157600000000000, null], [1736157601000000000, 1000000000], [1736157602000000000, 2000000000]]

- name: a width, an origin, bounds and a MAX GAP in nanoseconds
  columns: {ts: timestamp_ns, v: int}
  clause: >-
    ORDER BY ts BIN WIDTH INTERVAL 250 NANOSECONDS ALIGN TO '2025-01-06 10:00:00.000000001'
    FROM '2025-01-06 10:00:00.000000002' TO '2025-01-06 10:00:00.000001502' MAX GAP INTERVAL 600 NANOSECONDS
    FILL (v LINEAR) BIN_START
  rows: [[10:00:00.000000100, 100], [10:00:00.000000700, 700], [10:00:00.000001301, 1301]]
  added: [[10:00:00.000000251, 251], [10:00:00.000000501, 501], [10:00:00.000001501, null]]

- name: rows a nanosecond apart are not tied, also before 1970
  columns: {k: int, ts: timestamp_ns, f: int, l: bigint}
  clause: PARTITION BY k ORDER BY ts BIN WIDTH INTERVAL 1 SECOND FILL (f FFILL, l LINEAR) BIN_START
  rows:
    - [1, 10:00:00, 9, null]
    - [1, 10:00:00.000000001, 1, 1]
    - [1, 10:00:02, 0, 2000000000]
    - [2, 1969-12-31 23:59:59.999999999, 1, -1]
    - [2, 1970-01-01 00:00:00.000000002, 2, 2]
  added:
    - [1, 10:00:01, 1, 1000000000]
    - [2, 1969-12-31 23:59:59, null, null]
    - [2, 1970-01-01 00:00:00, 1, 0]

- name: nanoseconds weigh all of BIGINT over seventy years, in months
  columns: {ts: timestamp_ns, v: bigint, seen: timestamp_ns}
  clause: ORDER BY ts BIN WIDTH INTERVAL 20 YEARS FILL (v LINEAR, seen FFILL) BIN_START
  rows:
    - [1950-01-01 00:00:00.000000001, -9223372036854775808, 10:00:00.000000007]
    - [2019-12-31 23:59:59.999999999, 9223372036854775807, null]

- name: nanoseconds over more time than BIGINT can count
  past_a_limit: overflow|out of range|292 years|73 years|2\^63|too far|9.2e18
  columns: {ts: timestamp_ns, v: bigint, seen: timestamp_ns}
  clause: ORDER BY ts BIN WIDTH INTERVAL 100 YEARS FILL (v LINEAR, seen FFILL) BIN_START
  rows:
    - [1770-01-01 00:00:00.000000001, -9223372036854775808, 10:00:00.000000007]
    - [2169-12-31 23:59:59.999999999, 9223372036854775807, null]

- name: nanoseconds around a local midnight
  columns: {ts: timestamptz_ns, v: int}
  clause: ORDER BY ts BIN WIDTH INTERVAL 1 DAY TIME ZONE 'Europe/Berlin' FILL (v FFILL) BIN_START
  rows: [[2025-03-29 23:59:59.999999999+01, 1], [2025-03-31 00:00:00.000000001+02, 2]]
  added: [[2025-03-29 00:00+01, null], [2025-03-30 00:00+01, 1], [2025-03-31 00:00+02, 1]]
