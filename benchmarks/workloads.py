"""The tables that the benchmark fills. They are made up, and the same on every run."""

from __future__ import annotations

import uuid
from dataclasses import dataclass, field

from gfc.engines import Engine

BINS = {
    "clickhouse": 5_000_000,
    "duckdb": 5_000_000,
    "postgres": 1_000_000,
    "spark": 1_000_000,
    "sqlite": 300_000,
    "trino": 1_000_000,
}
FILL = "FILL (temperature LINEAR, status FFILL, alarms CONSTANT 0)"


def clause(options: str = FILL, bin_width: str = "1 MINUTE") -> str:
    return f"GAP FILL (PARTITION BY device ORDER BY ts BIN WIDTH INTERVAL {bin_width} {options})"


@dataclass(frozen=True)
class Workload:
    """Rows in time order, without an index. 2% of `temperature` and of `status` are NULL."""

    percent_present: int
    bins_per_device: int | None = None  # None: 100 devices share the bins
    time: str = "TIMESTAMP '2025-01-01' + to_minutes(bin)"
    columns: dict[str, tuple[str, str]] = field(default_factory=dict)  # more or other types and values
    rows_per_bin: int = 1  # there are then that many times fewer bins

    def load(
        self, engine: Engine, bins: int | None = None, table: str = "readings"
    ) -> dict[str, dict[str, str]]:
        """Makes the table, and returns its schema."""
        bins = bins or BINS[engine.name]
        devices = max(bins // self.bins_per_device, 1) if self.bins_per_device else 100
        text = {"spark": "STRING", "trino": "VARCHAR"}.get(engine.name, "TEXT")
        columns = {
            "device": ("INT", f"cell % {devices}"),
            "ts": ("TIMESTAMP", self.time),
            "temperature": ("DOUBLE PRECISION", f"if({draw(1, 100)} < 2, NULL, 15 + {draw(2, 2000)} / 100)"),
            "status": (text, f"if({draw(3, 100)} < 2, NULL, ['ok', 'warn', 'fault'][1 + {draw(4, 3)}])"),
            "alarms": ("INT", draw(5, 4)),
            "note": (text, f"'note ' || {draw(6, 1000)}"),
        } | self.columns
        # Spark's TIMESTAMP is zoned, which is what its baseline expects.
        spelling = (
            {"DOUBLE PRECISION": "DOUBLE", "TIMESTAMPTZ": "TIMESTAMP"} if engine.name == "spark" else {}
        )
        types = {name: spelling.get(type_, type_) for name, (type_, _) in columns.items()}
        if engine.name == "clickhouse":  # A column is Nullable there only if it must be.
            types |= {name: f"Nullable({types[name]})" for name in columns if "NULL" in columns[name][1]}
        values = ", ".join(
            f"CAST({value} AS {type_.removesuffix('_NTZ')}) AS {name}"
            for name, (type_, value) in columns.items()
        )
        cell = f"i // {self.rows_per_bin}"  # one bin of one device
        rows = f"(SELECT i, {cell} AS cell, cell // {devices} AS bin FROM range({bins}) AS r (i))"
        present = f"hash(cell * 32) % 100 < {self.percent_present}"
        engine.load_from(table, f"SELECT {values} FROM {rows} WHERE {present} ORDER BY ts, device", types)
        if engine.name == "postgres":
            engine.execute(f"VACUUM ANALYZE {table}")
        if engine.name == "spark":  # files that Spark wrote itself, with no cast on top of them
            files = engine.folder / uuid.uuid4().hex
            engine.execute(f"INSERT OVERWRITE DIRECTORY '{files}' USING parquet SELECT * FROM {table}")
            engine.execute(f"CREATE OR REPLACE TEMP VIEW {table} AS SELECT * FROM parquet.`{files}`")
        return {table: types}


def draw(stream: int, limit: int) -> str:
    """A number below `limit` that depends only on the row and the stream."""
    return f"CAST(hash(i * 32 + {stream}) % {limit} AS INT)"


_IN_BIN = f"{Workload.time} + to_seconds({{}})"
WORKLOADS = {
    "dense": Workload(95),
    "sparse": Workload(10),
    "many": Workload(60, bins_per_device=20),
    "jitter": Workload(50, time=_IN_BIN.format(f"1 + {draw(7, 58)}")),
    "crowded": Workload(60, time=_IN_BIN.format(f"i % 10 * 6 + {draw(7, 6)}"), rows_per_bin=10),
}
