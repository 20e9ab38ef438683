"""Where downloaded models and data are kept."""

import os
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    return Path(os.getenv("MANYTURN_CACHE") or platformdirs.user_cache_dir("manyturn"))
