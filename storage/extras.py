"""Optional libraries. This lies in storage only because storage has one too, and imports nothing above it."""

from importlib.util import find_spec


def missing_extra(module: str, extra: str) -> str:
    """What to do about it, or nothing if it is installed."""
    if find_spec(module):
        return ""
    # Not `pip install moim`, which would fetch whatever bears that name in an index.
    in_a_clone, as_a_tool = f".venv/bin/pip install -e '.[{extra}]'", f"'moim[{extra}] @ SOURCE'"
    return f"needs the extra moim[{extra}]. In a clone, run {in_a_clone}. With uv or pipx, install {as_a_tool} anew"
