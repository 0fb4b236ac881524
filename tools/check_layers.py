"""Fails if a layer of the engine imports from one above it, or if the `redis` crate's types leave their layers."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent / "core" / "src"
# From the bottom up.
LAYERS = ["base", "net", "protocol", "store", "engine", "api"]
MAY_USE_REDIS = {"net", "protocol"}
# The protocol does no I/O and reads no clock.
BARRED = {"protocol": re.compile(r"\b(?:(?:Moment|SystemTime|Instant)::now|async|Pool|Connection|Background)\b")}


def first_names(code: str, start: int) -> Iterator[str]:
    """The first name of the path at `start`, or of each path in the braces there."""
    depth, is_first = 0, True
    for token in re.findall(r"[\w*]+|[{},]", code[start:]):
        depth += (token == "{") - (token == "}")
        if is_first and token not in "{},":
            yield token
        if depth == 0:
            return
        is_first = depth == 1 and token in "{,"


def faults(path: Path) -> Iterator[str]:
    layer, *inner = path.relative_to(SOURCE).with_suffix("").parts
    if layer not in LAYERS:
        yield "is in no layer"
        return
    code = re.sub(r"//.*", "", path.read_text())
    # So many steps up from this file is the crate's root.
    depth = 1 + len(inner) - (inner[-1:] == ["mod"])
    for root in re.finditer(rf"\bcrate::|(?:\bsuper::\{{?\s*){{{depth - 1}}}\bsuper::", code):
        for name in first_names(code, root.end()):
            if name not in LAYERS[: LAYERS.index(layer) + 1]:
                yield f"imports `{name}`, which is not in `{layer}` or a layer below it"
    if layer not in MAY_USE_REDIS and re.search(r"\bredis::", code):
        yield "uses the `redis` crate"
    if layer in BARRED and (barred := BARRED[layer].search(code)):
        yield f"uses `{barred[0]}`"


def main() -> None:
    files = [path for path in sorted(SOURCE.rglob("*.rs")) if path != SOURCE / "lib.rs"]
    found = [f"core/src/{path.relative_to(SOURCE)} {fault}" for path in files for fault in faults(path)]
    sys.exit("\n".join(found) or None)


if __name__ == "__main__":
    main()
