"""A server's data: create some before a run, and see afterwards what the run added or removed."""

from collections.abc import Iterable, Mapping

import httpx

from tests.benchmarks.servers import BenchmarkError
from tests.benchmarks.servers.catalog import Seed


def create(client: httpx.Client, seed: Seed) -> None:
    response = client.request(seed.method, seed.path, json=seed.body)
    if not response.is_success:
        raise BenchmarkError(f"{seed.method} {seed.path} answered {response.status_code}: {response.text[:200]}")


def missing(client: httpx.Client, seeds: Iterable[Seed]) -> list[str]:
    return [seed.read_path for seed in seeds if not client.get(seed.read_path).is_success]


def list_sizes(client: httpx.Client, requests: Iterable[str]) -> dict[str, int]:
    """Send each "METHOD /path", and count the items of the responses that are lists."""
    sizes = {}
    for request in requests:
        method, path = request.split()
        response = client.request(method, path, json={} if method == "POST" else None)
        if response.is_success and (size := _size(response)) is not None:
            sizes[path.partition("?")[0]] = size
    return sizes


def size_changes(before: Mapping[str, int], after: Mapping[str, int]) -> dict[str, int]:
    changes = {path: after.get(path, 0) - before.get(path, 0) for path in sorted({*before, *after})}
    return {path: change for path, change in changes.items() if change}


def _size(response: httpx.Response) -> int | None:
    if total := response.headers.get("X-Total-Count"):  # the body is only the first page
        return int(total)
    try:
        body = response.json()
    except ValueError:
        return None
    candidates = body.values() if isinstance(body, dict) else [body]
    return next((len(value) for value in candidates if isinstance(value, list)), None)
