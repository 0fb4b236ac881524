"""Checks what the packages ship: that they share one version, and that every crate in them has a permissive licence."""

import json
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

from license_expression import Licensing

ROOT = Path(__file__).parent.parent
SHIPPED = ["onelock", "onelock-c", "onelock-cli", "onelock-java", "onelock-node", "onelock-python"]
ALLOWED = {"Apache-2.0", "BSD-3-Clause", "BSL-1.0", "ISC", "MIT", "Unicode-3.0", "Zlib"}


def crates() -> set[tuple[str, str]]:
    """Each crate that is linked into a package on any platform, with its licence expression."""
    command = ["cargo", "tree", "--target=all", "--edges=normal", "--prefix=none", "--all-features", "--format={p}|{l}"]
    tree = subprocess.check_output([*command, *(f"--package={name}" for name in SHIPPED)], cwd=ROOT, text=True)
    rows = (line.removesuffix(" (*)").split("|") for line in tree.splitlines() if line)
    return {(" ".join(crate.split()[:2]), licence) for crate, licence in rows}


def is_allowed(expression: str) -> bool:
    licensing = Licensing()
    parsed = licensing.parse(expression.replace("/", " OR "))
    if parsed is None:
        return False
    verdicts = {symbol: licensing.TRUE if str(symbol) in ALLOWED else licensing.FALSE for symbol in parsed.symbols}
    return bool(parsed.subs(verdicts).simplify() == licensing.TRUE)


def versions() -> dict[str, str | None]:
    """The version in each file that states one. The crates and the wheel take theirs from the workspace."""
    found: dict[str, str | None] = {"package.json": json.loads((ROOT / "package.json").read_text())["version"]}
    for pom in ["bindings-java/pom.xml", "bindings-java/spring/pom.xml"]:
        found[pom] = ElementTree.parse(ROOT / pom).findtext("{*}version")
    for name, pattern in [("Cargo.toml", r'^version = "(.+)"'), ("CHANGELOG.md", r"^## (\d\S*)")]:
        found[name] = re.findall(pattern, (ROOT / name).read_text(), re.MULTILINE)[0]
    return found


def main() -> None:
    shipped, stated = crates(), versions()
    faults = [f"{crate} has the licence {licence!r}" for crate, licence in sorted(shipped) if not is_allowed(licence)]
    if len(set(stated.values())) != 1:
        faults.append(f"the versions differ: {stated}")
    if faults:
        sys.exit("\n".join(faults))
    print(f"{len(shipped)} crates have permissive licences; every package is version {stated['Cargo.toml']}")


if __name__ == "__main__":
    main()
