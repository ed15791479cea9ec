# What the added rows hold.

- name: every method, at the edges and between
  columns: {ts: timestamp, l: int, f: text, b: text, c: int, n: int, unlisted: text}
  clause: >-
    ORDER BY ts BIN WIDTH INTERVAL 1 HOUR FROM '2025-01-06 09:00' TO '2025-01-06 14:00'
    FILL (n NULL, c CONSTANT -7, b BACKWARD FILL, f FORWARD FILL, l LINEAR)
  rows: [[10:00, 1, p, q, null, 1, x], [12:00, 3, r, s, 2, 2, y], [null, 9, z, z, 9, 9, z]]
  added:
    - [09:00, null, null, q, -7, null, null]
    - [11:00, 2, p, s, -7, null, null]
    - [13:00, null, r, null, -7, null, null]

- name: each column finds its own nearest value, and never another partition's
  columns: {k: int, ts: timestamp, l: int, f: int, b: int}
  clause: PARTITION BY k ORDER BY ts BIN WIDTH INTERVAL 1 HOUR FILL (l LINEAR, f FFILL, b BFILL)
  rows:
    - [1, 01:00, 10, null, null]
    - [1, 02:00, null, 2, null]
    - [1, 03:00, null, null, 3]
    - [1, 05:00, null, 5, null]
    - [1, 06:00, null, null, 6]
    - [1, 07:00, 70, null, 7]
    - [2, 01:00, null, null, null]
    - [2, 03:00, null, null, null]
    - [3, 01:00, 1, 1, 1]
  added: [[1, 04:00, 40, 2, 6], [2, 02:00, null, null, null]]

- name: zero, false and the empty string are values
  columns: {ts: timestamp, i: int, b: boolean, s: text, d: date, t: timestamp, z: timestamptz, x: double}
  clause: ORDER BY ts BIN WIDTH INTERVAL 1 HOUR FILL (i FFILL, b FFILL, s FFILL, d FFILL, t BFILL, z BFILL, x BFILL)
  session_zone: Europe/Berlin
  rows:
    - [09:00, 5, true, a, 0001-01-01, null, null, null]
    - [10:00, 0, false, "", null, null, null, null]
    - [12:00, 5, true, a, null, 2025-03-30 02:30:00.000001, 2025-10-26 00:30Z, 0.30000000000000004]
  added: [[11:00, 0, false, "", 0001-01-01, 2025-03-30 02:30:00.000001, 2025-10-26 00:30Z, 0.30000000000000004]]

- name: a CONSTANT takes its column's type
  columns: {ts: timestamp, i: smallint, m: "decimal(5,2)", x: double, f: float, s: text, b: boolean, d: date, g: bigint, n: int}
  clause: >-
    ORDER BY ts BIN WIDTH INTERVAL 1 HOUR FILL (i CONSTANT 7, m CONSTANT 1.5, x CONSTANT 0, f CONSTANT 0.5,
    s CONSTANT 'n/a', b CONSTANT false, d CONSTANT '2020-02-29', g CONSTANT -9223372036854775807, n CONSTANT NULL)
  rows:
    - [10:00, 1, 1.00, 1, 1, a, true, 2020-01-01, 1, 1]
    - [12:00, null, null, null, null, null, null, null, null, null]
  added: [[11:00, 7, 1.50, 0, 0.5, n/a, false, 2020-02-29, -9223372036854775807, null]]

- name: halves round away from zero in every integer type
  columns: {ts: timestamp, s: smallint, i: int, g: bigint}
  clause: ORDER BY ts BIN WIDTH INTERVAL 1 HOUR FILL (s LINEAR, i LINEAR, g LINEAR)
  rows:
    - [00:00, -32768, 2147483647, 9223372036854775807]
    - [02:00, 32767, 2147483646, 9223372036854775806]
    - [04:00, 32766, -2147483648, -9223372036854775808]
    - [06:00, -32767, 2147483647, -9223372036854775807]
    - [08:00, 0, 2, 9223372036854775807]
    - [10:00, 1, -1, -9223372036854775808]
  added:
    - [01:00, -1, 2147483647, 9223372036854775807]
    - [03:00, 32767, -1, -1]
    - [05:00, -1, -1, -9223372036854775808]
    - [07:00, -16384, 1073741825, 0]
    - [09:00, 1, 1, -1]

- name: all of BIGINT, weighed over ten thousand years of microseconds
  columns: {ts: timestamp, up: bigint, down: bigint, near: bigint}
  clause: >-
    ORDER BY ts BIN WIDTH INTERVAL 700001 DAYS FROM '1970-01-01' TO '9999-01-01'
    FILL (up LINEAR, down LINEAR, near LINEAR)
  rows:
    - [0001-01-01 00:00:00.000001, -9223372036854775808, 9223372036854775807, 9007199254740993]
    - [9999-12-31 23:59:59.999998, 9223372036854775807, -9223372036854775808, 9007199254740996]

- name: a value just short of a half rounds down
  columns: {ts: timestamp, v: bigint, w: "decimal(5,2)"}
  clause: >-
    ORDER BY ts BIN WIDTH INTERVAL 1 DAY FROM '1970-01-01' TO '1970-01-02' FILL (v LINEAR, w LINEAR)
  rows: [[0600-08-12 00:00, 0, 0.00], [3339-05-24 00:00:00.000001, 1, -0.01]]
  added: [[1970-01-01 00:00, 0, 0.00]]

- name: DECIMAL halves that binary floats get wrong
  columns: {ts: timestamp, a: "decimal(5,2)", b: "decimal(12,4)", c: "decimal(9,0)"}
  clause: ORDER BY ts BIN WIDTH INTERVAL 1 HOUR FILL (a LINEAR, b LINEAR, c LINEAR)
  rows:
    - [00:00, 1.00, 1234.5678, 2]
    - [02:00, 1.01, 1234.5679, 3]
    - [04:00, -1.02, -99999999.9999, -4]
    - [07:00, 999.99, 99999999.9999, 0]
  added:
    - [01:00, 1.01, 1234.5679, 3]
    - [03:00, -0.01, -49999382.7160, -1]
    - [05:00, 332.65, -33333333.3333, -3]
    - [06:00, 666.32, 33333333.3333, -1]

- name: DECIMAL of 36 digits
  not_on: [sqlite]
  columns: {ts: timestamp, whole: "decimal(36,0)", mixed: "decimal(36,18)", small: "decimal(36,36)"}
  clause: ORDER BY ts BIN WIDTH INTERVAL 1 HOUR FILL (whole LINEAR, mixed LINEAR, small LINEAR)
  rows:
    - [00:00, -999999999999999999999999999999999999, 999999999999999999.999999999999999999, 0.000000000000000000000000000000000001]
    - [02:00, 999999999999999999999999999999999998, 999999999999999999.999999999999999998, 0.000000000000000000000000000000000002]
    - [09:00:00.000001, -123456789012345678901234567890123456, -999999999999999999.999999999999999999, -0.999999999999999999999999999999999999]

- name: a flat series of floats stays exactly flat
  columns: {ts: timestamp, x: double, big: double, f: float}
  clause: ORDER BY ts BIN WIDTH INTERVAL 1 HOUR FILL (x LINEAR, big LINEAR, f LINEAR)
  rows: [[00:00, 0.1, 1.7e308, 0.1], [23:00:07, 0.1, 1.7e308, 0.1]]

- name: floats are not rounded
  columns: {ts: timestamp, x: double, tiny: double, f: float}
  clause: ORDER BY ts BIN WIDTH INTERVAL 1 HOUR FILL (x LINEAR, tiny LINEAR, f LINEAR)
  rows: [[10:00, 20, 1e-300, 1], [12:00, 21, 2e-300, 2]]
  added: [[11:00, 20.5, 1.5e-300, 1.5]]

- name: infinity is a value
  columns: {ts: timestamp, l: double, f: double, b: double}
  clause: ORDER BY ts BIN WIDTH INTERVAL 1 HOUR FILL (l LINEAR, f FFILL, b BFILL)
  rows: [[10:00, 1, Infinity, 1], [12:00, -Infinity, 1, -Infinity]]
  added: [[11:00, -Infinity, Infinity, -Infinity]]

- name: NaN is a value, a key, and the last of rows that share a time
  not_on: [sqlite]
  columns: {k: double, ts: timestamp, l: double, f: float, b: double}
  clause: PARTITION BY k ORDER BY ts BIN WIDTH INTERVAL 1 HOUR FILL (l LINEAR, f FFILL, b BFILL)
  rows:
    - [NaN, 10:00, NaN, NaN, 1]
    - [NaN, 10:00, 5, 5, 1]
    - [NaN, 12:00, 1, 1, NaN]
    - [1, 10:00, Infinity, 1, 1]
    - [1, 12:00, 1, 1, 1]
  added: [[NaN, 11:00, NaN, NaN, NaN], [1, 11:00, NaN, 1, 1]]

- name: rows that share a time sort by their filled columns, in FILL order, NULLs first
  columns: {k: int, ts: timestamp, a: int, b: int, c: int, s: text}
  clause: PARTITION BY k ORDER BY ts BIN WIDTH INTERVAL 1 HOUR FILL (c CONSTANT 0, b FFILL, a FFILL, s BFILL)
  rows:
    - [1, 10:00, 1, 2, 1, null]
    - [1, 10:00, 9, 1, 2, null]
    - [1, 12:00, 1, 2, 1, a]
    - [1, 12:00, 1, 1, 2, b]
    - [1, 12:00, 1, null, 3, null]
    - [2, 10:00, 7, null, null, null]
    - [2, 10:00, 3, 1, null, null]
    - [2, 10:00, null, 2, null, null]
    - [2, 12:00, 1, 1, null, y]
    - [2, 12:00, 1, 1, null, x]
    - [2, 12:00, 1, 1, null, x]
  added: [[1, 11:00, 1, 2, 0, b], [2, 11:00, 3, 2, 0, x]]

- name: tie-break columns replace that order
  columns: {k: text, ts: timestamp, seen: timestamp, v: int}
  clause: PARTITION BY k ORDER BY ts, seen DESC BIN WIDTH INTERVAL 1 HOUR FILL (v LINEAR)
  rows:
    - [plain, 10:00, 15:00, 90]
    - [plain, 10:00, 14:00, 10]
    - [plain, 12:00, 15:00, 30]
    - [plain, 12:00, 14:00, 0]
    - [null is least, 10:00, null, 2]
    - [null is least, 10:00, 14:00, 90]
    - [null is least, 12:00, null, 0]
    - [null is least, 12:00, 14:00, 4]
    - [still tied, 10:00, 14:00, 6]
    - [still tied, 10:00, 14:00, 0]
    - [still tied, 12:00, 14:00, 90]
    - [still tied, 12:00, 14:00, 8]
  added: [[plain, 11:00, null, 20], [null is least, 11:00, null, 3], [still tied, 11:00, null, 7]]

- name: two tie-break columns, one of them filled, with NULLS FIRST and LAST
  columns: {ts: timestamp, a: int, b: int, v: int}
  clause: ORDER BY ts, a NULLS LAST, b DESC NULLS FIRST BIN WIDTH INTERVAL 1 HOUR FILL (v FFILL, b BFILL)
  rows:
    - [10:00, 1, 1, 9]
    - [10:00, null, null, 8]
    - [10:00, null, 2, 7]
    - [10:00, null, 1, 6]
    - [12:00, null, 9, 1]
    - [12:00, 1, 4, 1]
    - [12:00, 1, 5, 1]
  added: [[11:00, null, 5, 6]]
