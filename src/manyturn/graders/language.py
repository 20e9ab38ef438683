"""Which language a reply is in, with the same answer every time."""

import functools
from pathlib import Path
from typing import Any

CODES = {
    "Arabic": "ar", "Bengali": "bn", "Bulgarian": "bg", "Chinese": "zh", "Dutch": "nl",
    "English": "en", "Finnish": "fi", "French": "fr", "German": "de", "Gujarati": "gu",
    "Hebrew": "he", "Hindi": "hi", "Italian": "it", "Japanese": "ja", "Kannada": "kn",
    "Korean": "ko", "Malayalam": "ml", "Marathi": "mr", "Nepali": "ne", "Persian": "fa",
    "Polish": "pl", "Portuguese": "pt", "Punjabi": "pa", "Russian": "ru", "Spanish": "es",
    "Swahili": "sw", "Tamil": "ta", "Telugu": "te", "Thai": "th", "Turkish": "tr",
    "Ukrainian": "uk", "Urdu": "ur", "Vietnamese": "vi",
}  # fmt: skip
_UNLISTED = 1e-6


def detect(text: str, *, favour_listed: bool = True) -> str | None:
    """A code as in `CODES`, or None if the text has nothing to tell by.

    Without `favour_listed`, a short text often passes for a neighbour, as Bulgarian for Macedonian.
    """
    from langdetect import LangDetectException

    detector = _profiles().create()
    if favour_listed:
        listed = set(CODES.values())
        detector.set_prior_map(
            {it: 1 if it[:2] in listed else _UNLISTED for it in detector.langlist}
        )
    detector.append(text)
    try:
        return str(detector.detect()).partition("-")[0]
    except LangDetectException:
        return None


@functools.cache
def _profiles() -> Any:
    from langdetect.detector_factory import PROFILES_DIRECTORY, DetectorFactory

    factory = DetectorFactory()
    # Its own loader takes the folder in the order of the file system, which differs by machine.
    files = sorted(Path(PROFILES_DIRECTORY).iterdir())
    factory.load_json_profile([file.read_text("utf-8") for file in files])
    factory.set_seed(0)
    return factory
