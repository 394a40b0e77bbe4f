"""Behind PgBouncer in transaction mode, where each transaction may get another connection."""

import os
import shutil
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest
from conftest import free_port


@pytest.fixture
def pooled(postgres, tmp_path):
    """The settings of a store behind a pooler that has two connections, and forgets all between."""
    url, port = urlsplit(postgres.settings["VETMEM_STORE__URL"]), free_port()
    (tmp_path / "users").write_text('"postgres" ""\n')
    (tmp_path / "pgbouncer.ini").write_text(f"""
[databases]
* = host=127.0.0.1 port={url.port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = trust
auth_file = {tmp_path}/users
pool_mode = transaction
default_pool_size = 2
server_reset_query_always = 1
""")
    program = shutil.which("pgbouncer") or "/usr/sbin/pgbouncer"
    as_whom = ["--user", "nobody"] if os.getuid() == 0 else []
    with subprocess.Popen([program, "--quiet", *as_whom, tmp_path / "pgbouncer.ini"]) as pooler:
        while pooler.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.05)
        through = f"postgres://postgres@127.0.0.1:{port}{url.path}?sslmode=disable"
        yield {**postgres.settings, "VETMEM_STORE__URL": through}
        pooler.kill()


@pytest.mark.parametrize("vectors", ["encrypted", "pgvector"])
@pytest.mark.parametrize("schema", [{}, {"VETMEM_STORE__SCHEMA": "memory"}])
def test_two_replicas_agree_behind_the_pooler(pooled, start, vectors, schema):
    replicas = [start(**pooled, **schema, VETMEM_STORE__VECTORS=vectors) for _ in range(2)]
    key = replicas[0].key()
    clients = [replica.client(key) for replica in replicas]

    def work(number):
        writer, reader = clients[number % 2], clients[1 - number % 2]
        question = {"query": "Where is my parcel?", "subject": str(number)}
        writer.post("/v1/notes", json={"text": "It is in Lyon.", "subject": str(number)})
        writer.post("/v1/cache/put", json={**question, "response": "In Lyon."})
        for expected in (1, 0):
            assert len(reader.post("/v1/recall", json=question).json()["results"]) == expected
            for _ in range(2):
                status = reader.post("/v1/cache/get", json=question).json()["status"]
                assert status == ["miss", "hit"][expected]
            writer.post("/v1/forget", json={"subject": str(number)}).raise_for_status()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(12)))
    assert replicas[0].run("verify")["ok"]
