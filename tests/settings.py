"""The product's settings, on a data folder of the test run's own."""

import atexit
import os
import shutil
import tempfile

os.environ["KUBEVITALS_DATA_DIR"] = _folder = tempfile.mkdtemp(prefix="kubevitals-tests-")
atexit.register(shutil.rmtree, _folder)
for _name in ("DATABASE_URL", "KUBEVITALS_CONFIG", "KUBEVITALS_HOST"):
    os.environ.pop(_name, None)
os.environ["REDIS_URL"] = f"unix://{_folder}/no-redis"

from dashboard.settings import *  # noqa: E402, F403

del os.environ["REDIS_URL"]  # `kubevitals serve` is to bring its own
