"""Drills that add, remove and kill replicas, and find where one Redis ends."""

import sys
import threading
import time
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from redis import Redis

from leftbehind.bench.processes import running
from leftbehind.launcher.redis_server import redis_command
from leftbehind.preprocess.stage import preprocess
from leftbehind.runtime.blobs.base import new_blob_key
from leftbehind.runtime.packing import pack, unpack
from leftbehind.runtime.streams import DEAD_LETTERS_KEY, INFERENCE, REFINE
from leftbehind.samples import dimmed_pair
from leftbehind.v1.queue_pb2 import Job
from leftbehind.vision.pair import PhotoPair
from tests.drills.fleet import expect, percentiles, rides
from tests.drills.local import final_check, installation
from tests.drills.ray_nodes import ray_nodes
from tests.support.up import environment
from tests.support.waiting import until


@dataclass
class Stage:
    """The inference service's two streams."""

    redis: Redis
    job: Job
    sent: int = 0

    def send(self, count):
        with self.redis.pipeline(transaction=False) as pipeline:
            for _ in range(count):
                self.sent += 1
                self.job.dry_run_id = str(self.sent)
                pipeline.xadd(INFERENCE.key, {"body": pack(self.job)})
            pipeline.execute()

    def done(self):
        return self.redis.xlen(REFINE.key)

    def check(self):
        until(lambda: self.done() >= self.sent)
        jobs = [unpack(Job, fields[b"body"]) for _, fields in self.redis.xrange(REFINE.key)]
        ids = sorted(int(job.dry_run_id) for job in jobs)
        expect(ids == list(range(1, self.sent + 1)), "pairs were lost or passed on twice")
        models = Counter(job.analysis.result.model for job in jobs)
        expect(set(models) == {"fixed-delay"}, f"not every pair was analysed: {models}")
        expect(not self.redis.xlen(DEAD_LETTERS_KEY), "pairs were given up on")


@contextmanager
def slow_inference(folder, **settings):
    """The real service and a real Redis, around a model that takes a tenth of a second a pair."""
    folder.mkdir(exist_ok=True)
    pair, socket, ready = dimmed_pair(), folder / "redis.sock", folder / "ready"
    keys = new_blob_key(), new_blob_key()
    for key, photo in zip(keys, pair, strict=True):
        (folder / "photos" / key).parent.mkdir(parents=True, exist_ok=True)
        (folder / "photos" / key).write_bytes(photo)
    job = Job(
        before_blob_key=keys[0], after_blob_key=keys[1], analysis=preprocess(PhotoPair(*pair))
    )
    # Nothing reads the next stream, which would hold back any pair that counts as backlog.
    own = {"redis_url": f"unix://{socket}", "live_seconds": 3600, "ready_file": ready, "port": 0}
    variables = environment(data_dir=folder, **own, **settings)
    command = [
        sys.executable,
        "-P",
        Path(__file__).with_name("fixed_delay.py"),
        "serve",
        "inference",
    ]
    with (
        running(redis_command(folder / "redis", socket), environment(), folder / "redis.log"),
        running(command, variables, folder / "output") as service,
        Redis(unix_socket_path=str(socket)) as redis,
    ):
        until(lambda: ready.exists() or service.poll() is not None)
        expect(service.poll() is None, (folder / "output").read_text())
        yield Stage(redis, job)


def replicas(folder, counts=(1, 2, 4, 8, 12), nodes=3, seconds=20):
    """Pairs a second with each number of replicas, of which one alone can do ten."""
    rates = {}
    with ray_nodes(nodes, cpus=-(-max(counts) // nodes)) as cluster:
        for count in counts:
            settings = {"ray_address": cluster.address, "inference_replicas": count}
            with slow_inference(folder / str(count), **settings) as stage:
                start_time = time.monotonic()
                stage.send(10 * count * seconds)
                stage.check()
                rates[count] = round(stage.sent / (time.monotonic() - start_time), 1)
    return {"pairs a second, by replicas": rates}


def autoscale(folder, most=6, nodes=3, backlog=2400, idle_seconds=10):
    """A backlog arrives, a node is killed at the peak, and a trickle goes on while it shrinks."""
    with (
        ray_nodes(nodes, cpus=-(-most // (nodes - 1))) as cluster,
        slow_inference(
            folder,
            ray_address=cluster.address,
            inference_max_replicas=most,
            inference_idle_seconds=idle_seconds,
        ) as stage,
    ):
        counts, seconds, start_time = [], {}, time.monotonic()

        def wait_for(name, is_reached):
            def step():
                counts.append(sum(cluster.replicas()))
                stage.send(1)
                time.sleep(0.5)
                return is_reached()

            until(step)
            seconds[name] = round(time.monotonic() - start_time)

        expect(sum(cluster.replicas()) == 1, "it did not start with one replica")
        stage.send(backlog)
        wait_for(f"{most} replicas", lambda: counts[-1] == most)
        wait_for("a quarter done", lambda: stage.done() > backlog / 4)
        killed = cluster.kill_the_busiest()
        wait_for("backlog gone", lambda: stage.sent - stage.done() < 5)
        wait_for("one replica", lambda: counts[-1] == 1)
        stage.check()
    return {
        "pairs": stage.sent,
        "replicas on the killed node": killed,
        "replicas, in turn": " ".join(str(count) for count, _ in groupby(counts)),
        "seconds until": seconds,
    }


def node(folder, number=600, per_second=10, **settings):
    """Rides through all the services and the real model, while one of three nodes is killed."""
    source = rides()
    with (
        ray_nodes(3, cpus=1) as cluster,
        installation(folder, ray_address=cluster.address, inference_replicas=2, **settings) as both,
    ):
        up, fleet = both
        fleet.send(source, per_second, number // 3)
        expect(cluster.kill_the_busiest() == 1, "no replica was on the node")
        fleet.send(source, per_second, number - number // 3)
        figures = final_check(up, fleet)
        until(lambda: sum(cluster.replicas()) == 2)
    delays = fleet.delays(fleet.sent)
    return figures | {"seconds to alert": percentiles(delays) | {"most": round(delays[-1], 1)}}


def ceiling(folder, number=600, share=0.02, **settings):
    """Lets Redis run for only a share of the time, so that it, and no service, is the limit.

    The pairs for each second of its CPU are then what a whole core of it can carry.
    """
    source, is_over = rides(), threading.Event()
    with installation(folder, **settings) as (up, fleet):
        redis = up.find("redis-server")

        def cpu_seconds():
            return sum(redis.cpu_times()[:4])

        def throttle():
            while not is_over.wait(0.005):
                if (owed := (cpu_seconds() - at_start) / share - time.monotonic() + start_time) > 0:
                    redis.suspend()
                    time.sleep(min(owed, 1))
                    redis.resume()

        fleet.send_flat_out(source, 50)
        fleet.await_verdicts()
        at_start, start_time = cpu_seconds(), time.monotonic()
        (throttling := threading.Thread(target=throttle)).start()
        try:
            fleet.send_flat_out(source, number, under_way=64)
            fleet.await_verdicts()
        finally:
            is_over.set()
            throttling.join()
        used, seconds = cpu_seconds() - at_start, time.monotonic() - start_time
        figures = final_check(up, fleet)
    pairs = sum(len(ride.cameras) for ride in fleet.sent[50:])
    expect(used / seconds > 0.9 * share, "Redis was not the limit: give it a smaller share")
    return figures | {
        "pairs a second, on its share": round(pairs / seconds, 1),
        "pairs a second, on a whole core": round(pairs / used),
    }
