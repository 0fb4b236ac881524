"""The ways of measuring a row. Each gives, for each library, one set of figures for each round."""

import time
from collections.abc import Callable
from contextlib import ExitStack, closing

from . import grants
from .driver import Driver, Drivers
from .plan import PAUSES, PROCESSES, Row
from .results import Figures, Rounds
from .servers import Deployment, deploy

JAVA_SLICE_MS, JAVA_SLICES, JAVA_SLICES_FRESH = 300, 8, 27
LEASE_SECONDS = 120


class Bench:
    """Measures rows. Every duration is multiplied by `scale`."""

    def __init__(self, drivers: Drivers, scale: float) -> None:
        self._drivers = drivers
        self._scale = scale

    def measure(self, row: Row, deployment: Deployment) -> Rounds:
        """Measures one row."""
        deployment.empty()
        methods = {"rate": self._rate, "contention": self._contention, "cold": self._cold, "leases": self._leases}
        return methods[row.method](row, deployment)

    def _ms(self, milliseconds: float) -> int:
        return max(1, round(milliseconds * self._scale))

    def _rate(self, row: Row, deployment: Deployment) -> Rounds:
        [driver] = self._drivers.get(row, 1)
        headline = deployment.name == "single" and row.workload in ("one", "many")
        rounds, length = (9, self._ms(150)) if headline else (5, self._ms(100))
        for library in row.libraries:
            name = library + ":" + "n" * 1000 if row.workload == "long-names" else library
            driver.start_opening(library, deployment, name, 64 if row.workload == "many" else 1)
            driver.receive()
            self._warm_up(row, library, [driver], length)

        def one_round(library: str) -> Figures:
            usage = _Usage([driver], deployment)
            start = time.perf_counter()
            count = driver.ask("repeat", library, length)
            return {"rate": count / (time.perf_counter() - start), **usage.each(count)}

        measured = _interleave(row, rounds, one_round)
        driver.ask("close")
        return measured

    def _contention(self, row: Row, deployment: Deployment) -> Rounds:
        drivers = self._drivers.get(row, PROCESSES)
        length = self._ms(800 if deployment.name == "single" else 500)

        for library in row.libraries:
            for driver in drivers:
                driver.start_opening(library, deployment, library, 1)
            for driver in drivers:
                driver.receive()
            self._warm_up(row, library, drivers, self._ms(200))

        def one_round(library: str) -> Figures:
            usage = _Usage(drivers, deployment)
            answers = _ask_all(drivers, "contend", library, length, *PAUSES[row.workload])
            history = [grants.parse(answer) for answer in answers]
            return {**usage.each(sum(map(len, history))), **grants.figures(history, length / 1000)}

        measured = _interleave(row, 3, one_round)
        _ask_all(drivers, "close")
        return measured

    def _warm_up(self, row: Row, library: str, drivers: list[Driver], length: int) -> None:
        """Runs a library for `length`, and then for as long as a JIT compiler needs."""

        def run(milliseconds: int) -> None:
            contended = row.method == "contention"
            _ask_all(
                drivers, *(("contend", library, milliseconds, 0, 0) if contended else ("repeat", library, milliseconds))
            )

        def compiling_ms() -> int:
            return sum(answer[0] for answer in _ask_all(drivers, "compiling"))

        # One cycle first, so that making connections does not use up the time.
        _ask_all(drivers, "repeat", library, 0)
        fresh = self._drivers.first_use(row, library)
        if row.interface != "java":
            run(length + (self._ms(800) if fresh and row.interface == "node" else 0))
            return
        # A Netty client needs several seconds to reach its full speed, and a slim one much less.
        calm = 0
        for _ in range(JAVA_SLICES_FRESH if fresh else JAVA_SLICES):
            before = compiling_ms()
            run(self._ms(JAVA_SLICE_MS))
            calm = calm + 1 if compiling_ms() - before < 0.15 * self._ms(JAVA_SLICE_MS) else 0
            if calm == (3 if fresh else 1):
                return

    def _cold(self, row: Row, deployment: Deployment) -> Rounds:
        def one_round(library: str) -> Figures:
            start = time.perf_counter()
            with closing(Driver(row.interface)) as driver:
                driver.start_opening(library, deployment, library, 1)
                driver.receive()
                driver.ask("repeat", library, 0)
                return {"first_lock_ms": (time.perf_counter() - start) * 1e3, "memory_mb": driver.memory() / 1e6}

        return _interleave(row, 3, one_round)

    def _leases(self, row: Row, _deployment: Deployment) -> Rounds:
        """The counts are held side by side, each with its own process and server, as they leave the machine idle."""
        with ExitStack() as running:
            holders = {}
            for library in row.libraries:
                count = 0 if library == "idle" else int(library)
                holders[library] = _Holder(
                    running.enter_context(closing(Driver("rust-async"))), running.enter_context(deploy("single")), count
                )
            usages = {library: _Usage([holder.driver], holder.server) for library, holder in holders.items()}
            seconds = LEASE_SECONDS * self._scale
            time.sleep(seconds)
            spent = {library: usage.spent() for library, usage in usages.items()}
            return {
                library: [
                    {
                        "client_percent": 100 * spent[library][0] / seconds,
                        "redis_percent": 100 * spent[library][1] / seconds,
                        **holder.figures(),
                    }
                ]
                for library, holder in holders.items()
            }


class _Holder:
    """A process that holds `count` leases, or with none, a client that was used once."""

    def __init__(self, driver: Driver, server: Deployment, count: int) -> None:
        self.driver, self.server, self._count = driver, server, count
        if count:
            driver.ask("hold", server.url, "first", 1)
            self._baseline = driver.memory()
            driver.ask("hold", server.url, "lease", count)
        else:
            driver.start_opening("onelock", server, "idle", 1)
            driver.receive()
            driver.ask("repeat", "onelock", 0)

    def figures(self) -> Figures:
        if not self._count:
            return {}
        # A lease has survived only if both its holder and Redis say so.
        survivors = min(self.driver.ask("held") - 1, len(self.server.primaries[0].keys("lease:*")))
        return {"survivors": survivors, "bytes_each": (self.driver.memory() - self._baseline) / self._count}


class _Usage:
    """The CPU that drivers and servers use from now on."""

    def __init__(self, drivers: list[Driver], deployment: Deployment) -> None:
        self._drivers, self._deployment = drivers, deployment
        self._redis = deployment.cpu()
        self._client = sum(driver.cpu() for driver in drivers)

    def spent(self) -> tuple[float, float]:
        return sum(driver.cpu() for driver in self._drivers) - self._client, self._deployment.cpu() - self._redis

    def each(self, cycles: int) -> Figures:
        client, redis = self.spent()
        return {"client_us": client * 1e6 / cycles, "redis_us": redis * 1e6 / cycles}


def _ask_all(drivers: list[Driver], *request: object) -> list[list[int]]:
    for driver in drivers:
        driver.send(*request)
    return [driver.receive() for driver in drivers]


def _interleave(row: Row, rounds: int, one_round: Callable[[str], Figures]) -> Rounds:
    """Gives each library a turn in each round, starting one further along each time."""
    measured: Rounds = {library: [] for library in row.libraries}
    for number in range(rounds):
        first = number % len(row.libraries)
        for library in row.libraries[first:] + row.libraries[:first]:
            measured[library].append(one_round(library))
    return measured
