#!/usr/bin/env python
"""Sends one ride with the asyncio client, and prints what was left.

LEFTBEHIND_API_KEY=... examples/async_client.py 127.0.0.1:50051 ride-3 before.jpg after.jpg
"""

import asyncio
import os
import sys
from pathlib import Path

from leftbehind.client import AsyncClient
from leftbehind.results import verdict_name


async def send(server: str, ride: str, before: bytes, after: bytes) -> None:
    async with AsyncClient(server, os.environ["LEFTBEHIND_API_KEY"]) as client:
        verdicts = await client.watch()
        await asyncio.gather(
            client.open_ride(ride, "cab-7", ["rear"], ride_number=3),
            client.add_photo(ride, "rear", "before", before),
            client.add_photo(ride, "rear", "after", after),
        )
        async for result, _cursor in verdicts:
            if result.ride_id == ride:
                print(verdict_name(result.verdict), *(item.label for item in result.items))
                return


if __name__ == "__main__":
    server, ride, *photos = sys.argv[1:]
    asyncio.run(send(server, ride, *(Path(photo).read_bytes() for photo in photos)))
