"""PostgreSQL as providers hand it out. psql says what each connection string should do."""

import os
import shutil
import socket
import subprocess
from urllib.parse import urlsplit

import pytest
from conftest import ROOT, Command

PASSWORD = "p@ss w'rd"


@pytest.fixture
def attempt(postgres, tmp_path):
    """Gives vetmem's error for a connection string that libpq accepts, or else nothing."""
    if not postgres.client(
        "psql", "-Atc", "SELECT 1 FROM pg_roles WHERE rolname = 'with_password'"
    ):
        postgres.client(
            "psql", "-c", f"CREATE USER with_password SUPERUSER PASSWORD $${PASSWORD}$$"
        )
    url = urlsplit(postgres.settings["VETMEM_STORE__URL"])
    parts = {"port": url.port, "db": url.path[1:], "ca": f"{postgres.folder}/ca.pem"}
    parts |= {"at": f"127.0.0.1:{url.port}{url.path}", "dir": tmp_path}
    (tmp_path / "pgpass").write_text(f"*:*:*:with_password:{PASSWORD}\n")
    (tmp_path / "pgpass").chmod(0o600)
    psql = os.environ.get("PG_PREFIX", f"{postgres.folder}/install") + "/bin/psql"

    def attempt(text, libpq_accepts=True, **variables):
        variables = {name: value.format(**parts) for name, value in variables.items()}
        settings = {"VETMEM_STORE__URL": text.format(**parts), **variables}
        command = Command(tmp_path, {**settings, "VETMEM_SECURITY__HMAC_SECRET": "s" * 32})
        peer = subprocess.run([psql, "-wc", "", text.format(**parts)], env=command.env)
        assert (peer.returncode == 0) == libpq_accepts, text
        error = command.attempt("cache", "put", "Tea?", "At four.").stderr
        assert "p@ss" not in error and "p%40ss" not in error
        return error

    return attempt


def test_connection_strings_that_libpq_accepts(attempt):
    login = "postgresql://with_password:p%40ss%20w'rd@{at}"
    pairs = "host=127.0.0.1 port={port} dbname={db} user=with_password sslrootcert={ca}"
    for text in (
        login + "?sslmode=disable",
        login + "?sslmode=allow",
        login + "?sslrootcert={ca}",
        login + "?sslrootcert={ca}&sslmode=require&channel_binding=require",
        login + "?sslrootcert={ca}&sslmode=verify-ca",
        login + "?sslrootcert={ca}&sslmode=verify-full&connect_timeout=5&application_name=a%20b",
        login
        + "?sslmode=disable&options=-c%20work_mem%3D8MB&keepalives_count=3&gssencmode=disable",
        login + "?sslmode=disable&target_session_attrs=primary&client_encoding=UTF8",
        "postgres:///{db}?host=127.0.0.1&port={port}&user=postgres&sslmode=disable",
        "postgres://postgres@localhost:{port}/{db}?hostaddr=127.0.0.1&sslmode=verify-ca&sslrootcert={ca}",
        pairs + r" password = 'p@ss w\'rd'",
        pairs + " passfile={dir}/pgpass",
    ):
        assert attempt(text) == "", text
    assert attempt(pairs, PGPASSWORD=PASSWORD) == ""
    assert attempt(pairs, PGPASSFILE="{dir}/pgpass") == ""
    variables = {"PGHOST": "127.0.0.1", "PGPORT": "{port}", "PGDATABASE": "{db}"}
    assert attempt("postgres://", **variables, PGUSER="postgres", PGSSLROOTCERT="{ca}") == ""

    assert "password" in attempt(pairs, False, PGPASSWORD="wrong")
    assert "binding" in attempt(login + "?sslmode=disable&channel_binding=require", False)
    assert "certificate" in attempt(login + "?sslrootcert=system", False)


def test_a_host_that_never_answers_is_passed_over(attempt):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        first = f"127.0.0.1:{silent.getsockname()[1]}"
        assert (
            attempt(f"postgres://postgres@{first},{{at}}?sslmode=disable&connect_timeout=2") == ""
        )


def test_a_self_signed_server_is_reached_only_on_purpose(attempt, postgres, tmp_path):
    own = f"{postgres.folder}/own"
    new = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=db -keyout key -out pem"
    subprocess.run(new.split(), cwd=tmp_path, check=True, capture_output=True)
    for name in ("key", "pem"):
        shutil.copy(f"{own}/server.{name}", tmp_path / f"usual.{name}")

    def install(prefix):
        for name in ("key", "pem"):
            shutil.copyfile(tmp_path / f"{prefix}{name}", f"{own}/server.{name}")
        postgres.client("psql", "-c", "SELECT pg_reload_conf(), pg_sleep(0.5)")

    install("")
    try:
        url = "postgres://postgres@{at}?sslmode="
        assert attempt(url + "verify-ca&sslrootcert={dir}/pem") == ""
        assert attempt(url + "no-verify", False) == ""
        assert "certificate" in attempt(url + "require")
        assert "certificate" in attempt(url + "verify-ca&sslrootcert={ca}", False)
        assert "certificate" in attempt(url + "verify-full&sslrootcert={dir}/pem", False)
    finally:
        install("usual.")


def test_each_schema_is_a_store_of_its_own(postgres, tmp_path):
    schemas = [{}, {"VETMEM_STORE__SCHEMA": "one"}, {"VETMEM_STORE__SCHEMA": "Two"}]
    stores = [Command(tmp_path, postgres.settings | schema) for schema in schemas]
    for number, store in enumerate(stores):
        store.run("remember", f"Tea is at {number}.")
    for number, store in enumerate(stores):
        assert [hit["text"] for hit in store.run("recall", "tea")["results"]] == [
            f"Tea is at {number}."
        ]


def test_a_partitioned_store_goes_on_working(postgres, tmp_path):
    store = Command(tmp_path, postgres.settings)
    for tenant in "abc":
        store.run("--tenant", tenant, "remember", f"Tea for {tenant}.")
    before = store.run("verify")
    postgres.client("psql", "-v", "ON_ERROR_STOP=1", "-f", ROOT / "deploy/partition.sql")
    assert store.run("verify") == before

    store.run("--tenant=a", "remember", "Lunch is at noon.")
    store.run("--tenant=b", "forget", "--all", "--yes")
    store.run("--tenant=c", "cache", "put", "How do I pay?", "By card.")
    assert store.run("--tenant=c", "cache", "get", "How can I pay?")["response"] == "By card."
    assert store.run("--tenant=a", "recall", "tea")["results"][0]["text"] == "Tea for a."
    store.run("reindex")
    assert store.run("verify")["ok"]
    plan = postgres.client("psql", "-c", "EXPLAIN SELECT * FROM records WHERE tenant = 'a'")
    assert plan.count(" on records_") in (1, 2) and "Append" not in plan
