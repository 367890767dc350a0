"""Real database servers for the tests.

`python -m tests.servers COMMAND...` starts the installed MySQL, MariaDB and PostgreSQL in scratch
folders, runs the command with their URLs in its environment, and stops them.
"""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from glob import glob
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import sqlalchemy as sa

IMAGES = {"mysql": "mysql:8.4", "mariadb": "mariadb:10.11", "postgresql": "postgres:15"}
PROGRAMS = {"mysql": "mysqld", "mariadb": "mariadbd", "postgresql": "postgres"}
SECONDS_TO_START = 120

# The URLs that this process has been given.
in_use = []


def variable_of(engine):
    return f"FDT_TEST_{engine.upper()}"


def how_to_provide(engine):
    return f"no {engine}: set {variable_of(engine)}, start Docker or install {PROGRAMS[engine]}"


@contextmanager
def provide(engine):
    """The URL of a server with every privilege, or None if there is no way to get one."""
    with ExitStack() as stack:
        if url := os.environ.get(variable_of(engine)):
            pass
        elif _docker_runs():
            url = stack.enter_context(_in_container(engine))
        elif program := _installed(engine):
            url = stack.enter_context(_in_scratch_folder(engine, program))
        if url:
            in_use.append(url)
            stack.callback(in_use.remove, url)
        yield url


def scratch(engine):
    """A server that nothing else uses, so that its settings may be changed, or None."""
    if program := _installed(engine):
        return _in_scratch_folder(engine, program)
    return _in_container(engine) if _docker_runs() else None


@contextmanager
def connect(url):
    """A plain connection that owes nothing to fdt."""
    url = sa.make_url(url)
    driver = "postgresql+psycopg" if url.drivername == "postgresql" else "mysql+pymysql"
    engine = sa.create_engine(
        url.set(drivername=driver, query={}), isolation_level="AUTOCOMMIT", poolclass=sa.NullPool
    )
    with engine.connect() as connection:
        yield connection


def drop_schemas(url, prefix):
    with connect(url) as connection:
        cascade = connection.dialect.name == "postgresql"
        for schema in sa.inspect(connection).get_schema_names():
            if schema.startswith(prefix):
                connection.execute(sa.schema.DropSchema(schema, cascade=cascade))


def _docker_runs():
    docker = import_module("docker")  # comes with testcontainers, and is slow to import
    with suppress(docker.errors.DockerException):
        return docker.from_env().ping()
    return False


def _installed(engine):
    # Debian keeps servers off an ordinary user's PATH, and MariaDB also answers to "mysqld".
    folders = [*os.get_exec_path(), "/usr/sbin", *glob("/usr/lib/postgresql/*/bin")]
    for folder in folders:
        if found := shutil.which(PROGRAMS[engine], path=folder):
            program = Path(found).resolve()
            if program.name == PROGRAMS[engine]:
                return program
    return None


def _url(engine, password, port, host="127.0.0.1"):
    if engine == "postgresql":
        return f"postgresql://postgres:{password}@{host}:{port}/postgres"
    return f"mysql://root:{password}@{host}:{port}"


@contextmanager
def _in_container(engine):
    from testcontainers.core.container import DockerContainer

    password = secrets.token_hex(12)
    variable, port = (
        ("POSTGRES_PASSWORD", 5432) if engine == "postgresql" else ("MYSQL_ROOT_PASSWORD", 3306)
    )
    container = DockerContainer(IMAGES[engine]).with_env(variable, password)
    with container.with_exposed_ports(port):
        host = container.get_container_host_ip()
        yield _once_ready(_url(engine, password, container.get_exposed_port(port), host))


@contextmanager
def _in_scratch_folder(engine, program):
    password = secrets.token_hex(12)
    with socket.create_server(("127.0.0.1", 0)) as placeholder:
        port = placeholder.getsockname()[1]
    with TemporaryDirectory(prefix=f"fdt-{engine}-") as folder:
        commands = _postgres_commands if engine == "postgresql" else _mysql_commands
        initialise, serve = commands(program, Path(folder), port, password)
        # PostgreSQL refuses to run as root.
        user = "nobody" if engine == "postgresql" and os.geteuid() == 0 else None
        if user:
            shutil.chown(folder, user)
        log = Path(folder, "log")
        with log.open("w") as stream:
            how = {"user": user, "cwd": folder, "stdout": stream, "stderr": stream}
            if subprocess.run(initialise, **how).returncode:
                raise RuntimeError(f"Cannot set up {engine}:\n{log.read_text()}")
            with subprocess.Popen(serve, **how) as server:
                try:
                    yield _once_ready(_url(engine, password, port), server, log)
                finally:
                    # PostgreSQL would answer SIGTERM by waiting for its clients.
                    server.send_signal(signal.SIGINT if engine == "postgresql" else signal.SIGTERM)


def _mysql_commands(program, folder, port, password):
    common = ["--no-defaults", f"--datadir={folder}/data"]
    common += ["--user=root"] if os.geteuid() == 0 else []
    start_up = folder / "start.sql"
    start_up.write_text(f"ALTER USER root@localhost IDENTIFIED BY '{password}';\n")
    serve = [program, *common, "--bind-address=127.0.0.1", f"--port={port}"]
    serve += [f"--socket={folder}/socket", f"--init-file={start_up}"]
    # Tests create and drop thousands of tables, and none has to survive a crash of the server.
    serve += ["--skip-log-bin", "--innodb-flush-log-at-trx-commit=0", "--innodb-doublewrite=OFF"]
    serve += ["--innodb-file-per-table=OFF", "--innodb-flush-method=nosync"]
    if program.name == "mysqld":
        quick = ["--mysqlx=OFF", "--performance-schema=OFF"]
        return [program, *common, "--initialize-insecure"], [*serve, *quick]
    serve += ["--skip-sync-frm"]
    return ["mariadb-install-db", *common, "--skip-test-db"], serve


def _postgres_commands(program, folder, port, password):
    (folder / "password").write_text(password)
    initialise = [program.with_name("initdb"), "--pgdata=data", "--encoding=UTF8", "--no-locale"]
    initialise += ["--username=postgres", "--pwfile=password", "--auth=scram-sha-256"]
    return initialise, [program, "-D", "data", "-h", "127.0.0.1", "-p", str(port), "-k", folder]


def _once_ready(url, server=None, log=None):
    deadline = time.monotonic() + SECONDS_TO_START
    while True:
        try:
            with connect(url):
                return url
        except sa.exc.OperationalError as error:
            if time.monotonic() > deadline or (server and server.poll() is not None):
                error.add_note(log.read_text() if log else "")
                raise
            time.sleep(0.2)


def main(command):
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ExitStack() as running:
        urls = {}
        for engine, name in PROGRAMS.items():
            program = _installed(engine) or sys.exit(f"Cannot find {name}. Put it on PATH.")
            urls[variable_of(engine)] = running.enter_context(_in_scratch_folder(engine, program))
        return subprocess.run(command, env=os.environ | urls).returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
