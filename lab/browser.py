"""Headless Firefox that talks to loopback only."""

import os
import shutil
import subprocess
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from selenium import webdriver

from dashboard.cli.conda import cache_dir
from lab.tools import program

AXE_VERSION = "4.10.3"
_PREFERENCES: dict[str, str | int | bool] = {
    # Anything not on loopback goes to a closed loopback port, so nothing else is dialled or looked up.
    "network.proxy.type": 1,
    **dict.fromkeys(["network.proxy.http", "network.proxy.ssl"], "127.0.0.1"),
    **dict.fromkeys(["network.proxy.http_port", "network.proxy.ssl_port"], 9),
    "network.proxy.no_proxies_on": "127.0.0.0/8",
    "network.proxy.failover_direct": False,
    "network.proxy.allow_bypass": False,
    "network.dns.disablePrefetch": True,
    "network.connectivity-service.enabled": False,
    "network.captive-portal-service.enabled": False,
    "network.trr.mode": 5,
}


@contextmanager
def firefox() -> Iterator[webdriver.Firefox]:
    prefix = program("firefox").parent.parent
    options = webdriver.FirefoxOptions()
    options.binary_location = str(program("firefox").resolve())
    options.add_argument("--headless")
    options.enable_bidi = True
    options.accept_insecure_certs = True
    for name, value in _PREFERENCES.items():
        options.set_preference(name, value)
    environment = {**os.environ, "LD_LIBRARY_PATH": str(prefix / "lib"), "TZ": "Europe/Berlin"}
    browser = webdriver.Firefox(options, webdriver.FirefoxService(str(program("geckodriver")), env=environment))
    try:
        resize(browser, 1440, 900)
        yield browser
    finally:
        browser.quit()


@cache
def axe_core() -> str:
    """The accessibility checker's script, from npm."""
    package = cache_dir() / f"axe-core-{AXE_VERSION}.tgz"
    if not package.exists():
        npm = Path(shutil.which("npm") or program("npm"))
        environment = {**os.environ, "PATH": f"{npm.parent}:{os.environ['PATH']}"}
        subprocess.run(
            [npm, "pack", "--silent", f"axe-core@{AXE_VERSION}"], cwd=cache_dir(), env=environment, check=True
        )
    with tarfile.open(package) as archive:
        script = archive.extractfile("package/axe.min.js")
        assert script
        return script.read().decode()


def resize(browser: webdriver.Firefox, width: int, height: int) -> None:
    """A window cannot be as narrow as a phone; a viewport can."""
    browser.browsing_context.set_viewport(
        context=browser.current_window_handle, viewport={"width": width, "height": height}
    )
