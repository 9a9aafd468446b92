"""One Spark for all tests: a driver and two executor processes, on the loopback address."""

import sys
from pathlib import Path

import pyspark
import pytest
from pyspark.sql import SparkSession

# Jobs this small never repay the optimising compiler or a parallel collector.
JAVA = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    # A local cluster writes its executors' logs under Spark's home, so it gets one of its own.
    home = tmp_path_factory.mktemp("spark")
    for name in ("bin", "jars", "python"):
        (home / name).symlink_to(Path(pyspark.__file__).parent / name)
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "OFF",
        "spark.driver.extraJavaOptions": JAVA,
        "spark.executor.extraJavaOptions": JAVA,
        "spark.scheduler.minRegisteredResourcesRatio": "1",
        "spark.cores.max": "2",
        "spark.shuffle.io.maxRetries": "0",
        "spark.worker.timeout": "600",  # A loaded machine is slow, not dead.
        "spark.network.timeout": "600s",
        "spark.driver.maxResultSize": "4m",
        "spark.sql.warehouse.dir": str(home / "warehouse"),
        "spark.sql.shuffle.partitions": "3",
        "spark.sql.adaptive.coalescePartitions.enabled": "false",
        "spark.sql.session.timeZone": "UTC",
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_HOME", str(home))
        patch.setenv("SPARK_SCALA_VERSION", "2.13")
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        builder = SparkSession.builder.master("local-cluster[2,1,1024]")
        with builder.config(map=settings).getOrCreate() as session:
            gateway = session.sparkContext._gateway
            yield session
    gateway.shutdown()
    gateway.proc.communicate()  # The driver's JVM ends with its input.


@pytest.fixture
def configure(spark):
    """Changes settings of the session for one test."""
    before = {}

    def change(key, value):
        before.setdefault(key, spark.conf.get(key))
        spark.conf.set(key, value)

    yield change
    for key, value in before.items():
        spark.conf.set(key, value)
