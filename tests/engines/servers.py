"""A private Postgres server and a local Spark session, both on loopback."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from pyspark.sql import SparkSession

# Far from UTC and with daylight saving, to show any dependence on the session's time zone.
TIME_ZONE = "America/Los_Angeles"


@contextmanager
def postgres():
    """Yields the arguments to connect with."""
    programs = _postgres_programs()
    user = "postgres" if os.geteuid() == 0 else None  # the server refuses to run as root
    login = {"host": "127.0.0.1", "port": _free_port(), "user": "riv", "dbname": "postgres"}
    login["password"] = secrets.token_hex()
    # pytest's own folders are closed to other users.
    with tempfile.TemporaryDirectory(prefix="riv-postgres-") as name:
        folder = Path(name)
        (folder / "password").write_text(login["password"])
        if user:
            for path in (folder, folder / "password"):
                shutil.chown(path, user)

        def run(program, *arguments):
            command = [programs / program, "--pgdata=data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        access = ["--username=riv", "--auth=scram-sha-256", "--pwfile=password"]
        run("initdb", *access, "--encoding=UTF8", "--no-locale", "--no-sync")
        options = (
            f"-h {login['host']} -p {login['port']} -c unix_socket_directories= "
            f"-c fsync=off -c timezone={TIME_ZONE} -c extra_float_digits=0"
        )
        run("pg_ctl", "start", "--wait", "--log=log", f"--options={options}")
        try:
            yield login
        finally:
            run("pg_ctl", "stop", "--wait", "--mode=immediate")


def _postgres_programs():
    """Debian and Ubuntu keep the server's programs off the PATH."""
    folders = [os.environ["PATH"], *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]
    found = shutil.which("initdb", path=os.pathsep.join(folders))
    assert found, "Postgres is not installed. Run tests/engines/install.sh."
    return Path(found).parent


def _free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


@contextmanager
def spark(folder):
    """Yields the session, which dbt-spark's `session` method then finds."""
    metastore = f"jdbc:derby:memory:{folder.name};create=true"
    settings = {
        "spark.master": "local[1]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": "4g",
        # Spark prints and keeps every plan, and ours are long.
        "spark.sql.ui.retainedExecutions": "1",
        "spark.sql.maxPlanStringLength": "1000",
        # The queries are many and tiny: compiling them well costs more than it saves.
        "spark.driver.extraJavaOptions": (
            f"-Dderby.system.home={folder} -XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
        ),
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "ERROR",
        "spark.hadoop.javax.jdo.option.ConnectionURL": metastore,
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
        "spark.sql.session.timeZone": TIME_ZONE,
        "spark.sql.shuffle.partitions": "1",
    }
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    session = SparkSession.builder.config(map=settings).enableHiveSupport().getOrCreate()
    try:
        yield session
    finally:
        session.stop()
