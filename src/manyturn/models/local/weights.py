"""Finds a model's GGUF file, downloading and converting it once."""

import hashlib
import logging
import os
import re
from pathlib import Path

from filelock import FileLock

from manyturn.core.errors import InputError, RunStopped, describe
from manyturn.core.machine import cache_folder
from manyturn.core.text import shorten

log = logging.getLogger("manyturn")

_DESCRIPTION = ["config.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja"]
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*(:[\w.-]+)?")
_SAMPLE_BYTES = 2**20


def fingerprint(name: str) -> str | None:
    """Tells one file from another of the same name, without reading gigabytes."""
    if saved := _saved_model(name):
        return _hash_of(saved)
    if not _is_file(name):
        if not _HUB_NAME.fullmatch(name):
            raise InputError(
                f"local/{name} is not a .gguf file, a folder that holds config.json, or a Hugging "
                "Face name such as local/HuggingFaceTB/SmolLM2-135M-Instruct."
            )
        return None
    path = Path(name).expanduser()
    try:
        with path.open("rb") as file:
            head = file.read(_SAMPLE_BYTES)
            size = file.seek(0, os.SEEK_END)
            file.seek(size // 2)
            middle = file.read(_SAMPLE_BYTES)
    except OSError as error:
        raise InputError(
            f"Cannot read {path}: {error.strerror}. An absolute path is written local//folder/file."
        ) from None
    if not head.startswith(b"GGUF"):
        raise InputError(f"{path} is not a GGUF file. Download it again.")
    return f"{size}-{hashlib.sha256(head + middle).hexdigest()[:16]}"


def obtain(name: str) -> Path:
    if _is_file(name):
        return Path(name).expanduser()
    saved = _saved_model(name)
    folder = cache_folder() / "models" / (_hash_of(saved) if saved else re.sub("[/:]", "--", name))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / "lock"):
            ready = (file for file in sorted(folder.glob("*.gguf")) if file.exists())
            if found := next(ready, None):
                return found
            return _convert(saved, name, folder / "Q8_0.gguf") if saved else _download(name, folder)
    except OSError as error:
        raise RunStopped(
            f"Cannot keep {name} in {folder}: {error.strerror}. "
            "Make room, or name another folder in MANYTURN_CACHE."
        ) from None


def _is_file(name: str) -> bool:
    return name.lower().endswith(".gguf")


def _saved_model(name: str) -> Path | None:
    """The folder that the name means, if `save_pretrained` has written a model there."""
    folder = Path(name).expanduser()
    return folder if (folder / "config.json").is_file() else None


def _hash_of(saved: Path) -> str:
    """Reads every weight, since training may have changed only a few."""
    if not (tensors := sorted(saved.glob("model*.safetensors"))):
        raise InputError(f"{saved} holds no model.safetensors. Save the whole model there.")
    described = (saved / name for name in _DESCRIPTION if (saved / name).exists())
    whole = hashlib.sha256()
    for path in (*described, *tensors):
        with path.open("rb") as file:
            whole.update(hashlib.file_digest(file, "sha256").digest())
    return whole.hexdigest()[:16]


def _download(name: str, folder: Path) -> Path:
    from manyturn.models.local import convert

    repository, _, quantisation = name.partition(":")
    log.info("Downloading %s. This happens once.", repository)
    source = _snapshot(repository, [] if quantisation else _DESCRIPTION)
    if quantisation or not (source / "tokenizer.json").exists():
        return _published(repository, quantisation or "Q8_0", folder)

    convert.check_supported(source, repository)
    source = _snapshot(repository, [*_DESCRIPTION, "model*.safetensors"], source.name)
    target = folder / f"{repository.partition('/')[2]}-{source.name[:12]}-Q8_0.gguf"
    return _convert(source, repository, target)


def _convert(source: Path, name: str, target: Path) -> Path:
    from manyturn.models.local import convert

    convert.check_supported(source, name)
    log.info("Converting %s for llama.cpp. This happens once.", name)
    # Only a whole file gets the final name, so an interruption leaves nothing that looks ready.
    partial = target.with_name("partial")
    try:
        convert.to_gguf(source, partial)
    except (ValueError, KeyError) as error:
        raise InputError(f"{name} is damaged ({describe(error)}). Save it again.") from None
    with partial.open("rb+") as file:
        os.fsync(file.fileno())
    return partial.replace(target)


def _published(repository: str, quantisation: str, folder: Path) -> Path:
    patterns = [f"*{spelling}.gguf" for spelling in (quantisation.upper(), quantisation.lower())]
    found = _snapshot(repository, patterns, skip=["*mmproj*"]).glob("*.gguf")
    if not (file := next((path for path in found if any(map(path.match, patterns))), None)):
        raise InputError(
            f"{repository} has no single-file {quantisation} GGUF. Name another quantisation, "
            f"as in local/{repository}:Q4_K_M, or download a file and use local/FILE.gguf."
        )
    link = folder / file.name
    link.unlink(missing_ok=True)
    try:
        link.symlink_to(file)
    except OSError:  # Windows may forbid links. The hub's own cache then serves.
        return file
    return link


def _snapshot(
    repository: str, patterns: list[str], revision: str | None = None, skip: list[str] | None = None
) -> Path:
    from huggingface_hub import snapshot_download

    try:
        return Path(
            snapshot_download(
                repository, revision=revision, allow_patterns=patterns, ignore_patterns=skip
            )
        )
    except Exception as error:  # The hub lets its HTTP library's errors through, and they vary.
        cause = error.__cause__ or error
        status = getattr(getattr(cause, "response", None), "status_code", None) or getattr(
            getattr(error, "response", None), "status_code", None
        )
        if status in (401, 403, 404):
            raise InputError(
                f"Hugging Face has no model {repository!r} that you may read. Check the name, "
                "and set HF_TOKEN if it is private or gated."
            ) from None
        raise RunStopped(
            f"Cannot download {repository} ({shorten(describe(error), 200)}). "
            "Check the connection, or use a file that you have: local/FILE.gguf."
        ) from None
