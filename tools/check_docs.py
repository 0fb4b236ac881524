"""Runs every fenced block of the manual against a real Redis, and checks its relative links.

    python tools/check_docs.py [PAGE.md ...]

Each block is a whole program, and starts in an empty folder with an empty database. A `text` block is not run. A
block under a line `<!-- from: path -->` is not run either: it must be an excerpt of that file.
"""

import contextlib
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt
from markdown_it.token import Token

ROOT = Path(__file__).resolve().parents[1]
EXAMPLE_ADDRESS = "localhost:6379"
RUN_SECONDS = 120

Command = list[str | Path]


class Failure(Exception):
    """A block did not build or run."""


@dataclass(frozen=True)
class Block:
    """A fenced block. `source` is the file that it claims to be an excerpt of."""

    page: Path
    line: int
    language: str
    code: str
    source: str | None

    @property
    def name(self) -> str:
        """An identifier that leads from a compiler's message back to the page."""
        return re.sub(r"\W", "_", f"{self.page.stem.lower()}_line_{self.line}")


def parse(page: Path) -> list[Token]:
    """The page's tokens."""
    return MarkdownIt("commonmark").enable("table").parse(page.read_text())


def blocks(page: Path) -> Iterator[Block]:
    """The page's fenced blocks."""
    lines = ["", *page.read_text().splitlines()]
    for token in parse(page):
        if token.type == "fence" and token.map:
            mark = re.fullmatch(r"<!-- from: (\S+) -->", lines[token.map[0]].strip())
            yield Block(page, token.map[0] + 1, token.info.strip(), token.content, mark[1] if mark else None)


def anchors(page: Path) -> set[str]:
    """The fragments that GitHub gives the page's headings."""
    tokens = parse(page)
    titles = (tokens[at + 1].content for at, token in enumerate(tokens) if token.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def broken_links(page: Path) -> Iterator[str]:
    """The relative links and images that lead nowhere."""
    for child in (child for token in parse(page) for child in token.children or ()):
        address = str(child.attrs.get("href") or child.attrs.get("src") or "")
        link = urlsplit(address)
        if address and not link.scheme:
            target = page.parent / unquote(link.path) if link.path else page
            if not target.exists() or (
                link.fragment and target.suffix == ".md" and unquote(link.fragment) not in anchors(target)
            ):
                yield address


def is_excerpt(code: str, source: Path) -> bool:
    """Whether whole, consecutive lines of `source` are `code`, apart from the indentation that they share."""
    if not source.is_file() or not code.strip():
        return False
    wanted, lines = textwrap.dedent(code).splitlines(), source.read_text().splitlines(keepends=True)
    windows = ("".join(lines[start : start + len(wanted)]) for start in range(len(lines)))
    return any(textwrap.dedent(window).splitlines() == wanted for window in windows)


def run(command: Command, folder: Path, seconds: float | None = None) -> None:
    """Runs a command, and ends whatever it leaves behind."""
    with tempfile.TemporaryFile("w+", errors="replace") as output:
        process = subprocess.Popen(
            command, cwd=folder, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True
        )
        try:
            ending = f"exited with {status}" if (status := process.wait(seconds)) else None
        except subprocess.TimeoutExpired:
            ending = f"was still running after {seconds} s"
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        if ending:
            output.seek(0)
            raise Failure(f"{Path(command[0]).name} {ending}\n{textwrap.indent(output.read()[-6000:], '    ')}")


def write(path: Path, text: str) -> Path:
    """Writes a file and its folders."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


# A builder takes all the programs of its language, by name, and gives the command that runs each.
Programs = dict[str, str]
Commands = dict[str, Command]


def script(interpreter: Command, suffix: str) -> Callable[[Programs, Path], Commands]:
    """The builder of a language that needs no compiler."""
    return lambda programs, work: {
        name: [*interpreter, write(work / f"{name}.{suffix}", code)] for name, code in programs.items()
    }


def shell(programs: Programs, work: Path) -> Commands:
    """`make` only checks that it knows its targets: they have their own tests, and one of them is this."""
    dry_make = f'make() {{ MAKEFLAGS= command make -n -C {shlex.quote(str(ROOT))} "$@" >/dev/null; }}; '
    programs = {name: dry_make + code for name, code in programs.items()}
    return script(["bash", "-eu", "-o", "pipefail"], "sh")(programs, work)


def typescript(programs: Programs, work: Path) -> Commands:
    """Checks strictly, and compiles for the oldest Node that is supported."""
    files = [write(work / f"{name}.mts", code) for name, code in programs.items()]
    modules = ROOT / "node_modules"
    flags = shlex.split("--strict --target es2022 --module nodenext --lib es2022,esnext.disposable --types node")
    run([modules / ".bin" / "tsc", *flags, "--typeRoots", modules / "@types", *files], work)
    return {file.stem: ["node", file.with_suffix(".mjs")] for file in files}


def java(programs: Programs, work: Path) -> Commands:
    """Each block gets a package of its own, so that all can call their class Main."""
    path = f"{(ROOT / 'build' / 'java' / 'classpath').read_text().strip()}{os.pathsep}{work}"
    commands: Commands = {}
    files = []
    for name, code in programs.items():
        found = re.search(r"^public (?:final )?class (\w+)", code, re.MULTILINE) or re.search(r"\bclass (\w+)", code)
        main = found[1] if found else "Main"
        files.append(write(work / name / f"{main}.java", f"package {name}; {code}"))
        commands[name] = ["java", "-ea", "-cp", path, f"{name}.{main}"] if "void main(" in code else ["true"]
    run(["javac", "-cp", path, *files], work)
    return commands


def c(programs: Programs, work: Path) -> Commands:
    """Compiles with warnings as errors, against the shared library."""
    libraries = ROOT / "build" / "lib"
    flags = ["-Wall", "-Wextra", "-Werror", "-pthread", f"-I{ROOT / 'include'}"]
    linking = [f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-lonelock"]
    for name, code in programs.items():
        run(["cc", *flags, write(work / f"{name}.c", code), "-o", name, *linking], work)
    return {name: [work / name] for name in programs}


def rust(programs: Programs, work: Path) -> Commands:
    """One crate with the workspace's versions and profiles, so that compiled dependencies are reused."""
    workspace = (ROOT / "Cargo.toml").read_text()
    manifest = f"""
        [workspace]
        [package]
        name = "onelock-docs"
        edition = "2024"
        [dependencies]
        onelock = {{ path = '{ROOT / "core"}' }}
        tokio = {{ version = "1", features = ["macros", "rt-multi-thread", "time"] }}
    """
    write(work / "Cargo.toml", textwrap.dedent(manifest) + workspace[workspace.index("[profile.") :])
    shutil.copy(ROOT / "Cargo.lock", work)
    for name, code in programs.items():
        write(work / "src" / "bin" / f"{name}.rs", code)
    run(["cargo", "build", "--quiet"], work)
    return {name: [shutil.move(Path(os.environ["CARGO_TARGET_DIR"], "debug", name), work)] for name in programs}


SQLITE = (
    "import pathlib, sqlite3, sys; sqlite3.connect(':memory:').executescript(pathlib.Path(sys.argv[1]).read_text())"
)

# For each language: the make target that its blocks need, and its builder.
LANGUAGES: dict[str, tuple[str, Callable[[Programs, Path], Commands]]] = {
    "python": ("build-python", script([sys.executable], "py")),
    "js": ("docs-node", script(["node"], "cjs")),
    "mjs": ("docs-node", script(["node"], "mjs")),
    "ts": ("docs-node", typescript),
    "java": ("build-java", java),
    "c": ("build-c", c),
    "rust": ("need-cargo", rust),
    "sh": ("build-cli", shell),
    "sql": ("need-python3", script([sys.executable, "-c", SQLITE], "sql")),
}


def failed_runs(runnable: list[Block], work: Path) -> Iterator[str]:
    """Builds and runs the blocks, on a server of their own."""
    write(work / "package.json", "{}")
    (work / "node_modules").mkdir()
    (work / "node_modules" / "onelock").symlink_to(ROOT)
    command = [os.environ["ONELOCK_TESTBED"], "single"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as testbed:
        assert testbed.stdin and testbed.stdout
        url = os.environ["ONELOCK_URL"] = testbed.stdout.readline().split()[0].removeprefix("url=")
        for language in dict.fromkeys(block.language for block in runnable):
            chosen = [block for block in runnable if block.language == language]
            programs = {block.name: block.code.replace(EXAMPLE_ADDRESS, urlsplit(url).netloc) for block in chosen}
            target, build = LANGUAGES[language]
            try:
                run(["make", target], ROOT)
                commands = build(programs, work / language)
            except Failure as failure:
                yield f"the {language} blocks did not build: {failure}"
                continue
            for block in chosen:
                print("cmd\tFLUSHALL", file=testbed.stdin, flush=True)
                testbed.stdout.readline()
                try:
                    run(commands[block.name], Path(tempfile.mkdtemp(dir=work)), RUN_SECONDS)
                except Failure as failure:
                    yield f"{block.page}:{block.line}: {failure}"


def problems(pages: list[Path]) -> Iterator[str]:
    """Everything that is wrong with the pages."""
    runnable = []
    for page in pages:
        yield from (f"{page}: the link {address} leads nowhere" for address in broken_links(page))
        for block in blocks(page):
            if block.source and block.language:
                if not is_excerpt(block.code, ROOT / block.source):
                    yield f"{page}:{block.line}: this is not an excerpt of {block.source}"
            elif block.language in LANGUAGES:
                runnable.append(block)
            elif block.language != "text":
                yield f"{page}:{block.line}: the language {block.language!r} is not text, {', '.join(LANGUAGES)}"
    with tempfile.TemporaryDirectory(prefix="docs-", dir=ROOT / "build") as work:
        yield from failed_runs(runnable, Path(work))
    print(f"Pages: {len(pages)}. Blocks to run: {len(runnable)}.")


def main() -> None:
    """Checks the pages that are named, or all."""
    everything = [*ROOT.glob("README.md"), *ROOT.glob("CONTRIBUTING.md"), *sorted(ROOT.glob("docs/*.md"))]
    pages = [Path(name) for name in sys.argv[1:]] or everything
    if missing := [str(page) for page in pages if not page.is_file()]:
        sys.exit(f"No such page: {', '.join(missing)}")
    count = 0
    for problem in problems(pages):
        print(problem, flush=True)
        count += 1
    if count:
        sys.exit(f"Problems in the manual: {count}.")


if __name__ == "__main__":
    main()
