"""A local Spark session that is quiet, listens only on this machine and leaves nothing behind."""

from __future__ import annotations

import os
import shutil
import signal
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from pyspark import SparkConf, SparkContext
from pyspark.errors import PySparkRuntimeError
from pyspark.java_gateway import launch_gateway
from pyspark.sql import SparkSession

from gfc.errors import Error

NANOSECONDS = "spark.sql.timestampNanosTypes.enabled"
_JAVA_HINT = "run apt install default-jre-headless, or conda install -c conda-forge openjdk=17"


@contextmanager
def local_session(folder: Path) -> Iterator[SparkSession]:
    """Where this process already runs Spark, the new session shares it and leaves it running."""
    if running := SparkContext._active_spark_context:
        yield SparkSession(running).newSession()
        return
    conf = SparkConf(loadDefaults=False).setAll(list(_settings(folder).items()))
    with _java(conf, folder / "spark.log"):
        on_ctrl_c = signal.getsignal(signal.SIGINT)
        context = SparkContext(conf=conf)
        try:
            # pyspark's own handler fails if Ctrl-C comes during a call. Off the main thread it sets none.
            with suppress(ValueError):
                signal.signal(signal.SIGINT, on_ctrl_c)
            yield SparkSession(context)
        finally:
            context.stop()


def _settings(folder: Path) -> dict[str, str]:
    cores = os.cpu_count() or 1
    return {
        "spark.master": f"local[{cores}]",
        "spark.app.name": "gfc",
        "spark.log.level": "OFF",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": os.environ.get("SPARK_DRIVER_MEMORY", "2g"),
        "spark.driver.maxResultSize": "0",
        "spark.driver.extraJavaOptions": f'-Duser.timezone=UTC "-Djava.io.tmpdir={folder}"',
        "spark.local.dir": str(folder),
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
        "spark.sql.catalogImplementation": "in-memory",
        "spark.sql.shuffle.partitions": str(cores),
    }


@contextmanager
def _java(conf: SparkConf, log: Path) -> Iterator[None]:
    """Starts the JVM here and not in SparkContext, to keep its start-up chatter off the terminal."""
    if SparkContext._gateway:
        yield
        return
    if not os.environ.get("JAVA_HOME") and not shutil.which("java"):
        raise Error("Spark needs Java 17 or later, which is not installed", _JAVA_HINT)
    os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    with log.open("wb") as file, ThreadPoolExecutor(1) as pool:
        # In a thread, since a JVM that Ctrl-C abandons half started never exits.
        launch = pool.submit(launch_gateway, conf, {"stdout": file, "stderr": subprocess.STDOUT})
        try:
            if isinstance(launch.exception(), PySparkRuntimeError):
                reason = log.read_text(errors="replace").strip()[-500:]
                raise Error(f"Spark did not start; it needs Java 17 or later: {reason}", _JAVA_HINT)
            SparkContext._gateway, SparkContext._jvm = launch.result(), launch.result().jvm
            yield
        finally:
            SparkContext._gateway = SparkContext._jvm = None
            if not launch.exception():
                launch.result().shutdown()
                launch.result().proc.communicate()  # the JVM exits when its input closes
