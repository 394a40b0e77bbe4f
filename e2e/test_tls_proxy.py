"""Behind Caddy, with the Caddyfile that is shipped."""

import asyncio
import os
import socket
import ssl
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import httpx2
import pytest
from conftest import ROOT, free_port
from mcp.client.streamable_http import streamable_http_client
from playwright.sync_api import expect
from test_console import submit
from test_mcp import exercise

OPTIONS = """{
admin off
default_bind 127.0.0.1
auto_https disable_redirects
skip_install_trust
}
"""


@pytest.fixture
def proxied(start, tmp_path):
    server, port = start(), free_port()
    (tmp_path / "Caddyfile").write_text(OPTIONS + (ROOT / "deploy/Caddyfile").read_text())
    site = {"SITE": f"localhost:{port}", "VETMEM_ADDRESS": server.url.removeprefix("http://")}
    folders = {"XDG_DATA_HOME": str(tmp_path), "XDG_CONFIG_HOME": str(tmp_path)}
    with subprocess.Popen(["caddy", "run"], cwd=tmp_path, env=os.environ | site | folders) as caddy:
        while not list(tmp_path.rglob("localhost.crt")):
            assert caddy.poll() is None
            time.sleep(0.1)
        socket.create_connection(("127.0.0.1", port)).close()
        time.sleep(0.5)
        trust = ssl.create_default_context(cafile=next(tmp_path.rglob("root.crt")))
        yield server, f"https://localhost:{port}", trust
        caddy.terminate()


def test_the_api_mcp_and_the_console(proxied, page):
    server, url, trust = proxied
    key = server.key(name="agent")
    options = {"headers": {"Authorization": f"Bearer {key}"}, "verify": trust, "trust_env": False}
    transport = streamable_http_client(f"{url}/mcp", http_client=httpx2.AsyncClient(**options))
    with ThreadPoolExecutor() as apart_from_playwright:
        apart_from_playwright.submit(asyncio.run, exercise(transport, "agent")).result()

    client = httpx.Client(base_url=url, **options)
    assert client.post("/v1/notes", json={"text": "Tea is at four."}).json()["status"] == "stored"
    assert client.post("/v1/notes", content=b" " * (2**20 + 1)).status_code in (413, 502)
    assert client.get("/metrics").status_code == 404

    page.goto(url)
    submit(page, "sign-in", key=key)
    page.click("nav >> text=Notes")
    submit(page, "notes", query="tea")
    expect(page.locator("#view-notes .text").first).to_have_text("Tea is at four.")
