"""Trains `clusters`, `als` and `forest` over HTTP on each engine, and checks that their strategies then serve.

    python -m benchmarks.training [FILE ...] [--on in-process full one-worker two-workers]

The files are imported under the events clock; without any, traffic is made up. `full` is `scarec serve --full`.
The last two set-ups train on a Spark standalone cluster on this machine. Each worker is confined to half of its cores,
as if those were a machine, and the driver to the first worker's half.
"""

import argparse
import os
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from subprocess import DEVNULL, Popen

import httpx
import psutil
import pyspark

from scarec.launch.children import free_port
from scarec.launch.programs import java_home
from tests.servers import PROGRAMS, eventually
from tests.service import Service
from tests.training import planted

SET_UPS = {"in-process": 0, "full": 0, "one-worker": 1, "two-workers": 2}  # and their standalone workers
CORES = sorted(os.sched_getaffinity(0))
HALVES = CORES[: len(CORES) // 2], CORES[len(CORES) // 2 :]
MODELS = ("clusters", "als", "forest")


@contextmanager
def standalone_cluster(workers, folder):
    """Yields the master's URL and the workers' processes."""
    variables = os.environ | {"SPARK_HOME": str(Path(pyspark.__file__).parent), "SPARK_LOCAL_IP": "127.0.0.1"}
    variables["SPARK_MASTER_OPTS"] = "-Dspark.master.rest.enabled=false"
    port, page = free_port(), free_port()
    master = f"spark://127.0.0.1:{port}"
    with ExitStack() as stack:

        def start(name, cores, *options):
            command = ["taskset", "-c", ",".join(map(str, cores))]
            command += f"{variables['SPARK_HOME']}/bin/spark-class", f"org.apache.spark.deploy.{name}"
            command += map(str, ("--host", "127.0.0.1", *options))
            process = stack.enter_context(Popen(command, env=variables, stdout=DEVNULL, stderr=DEVNULL))
            stack.callback(process.terminate)
            return psutil.Process(process.pid)

        start("master.Master", HALVES[0], "--port", port, "--webui-port", page)
        options = "--cores", len(HALVES[0]), "--memory", "3g", "--webui-port", 0, "--work-dir"
        started = [start("worker.Worker", HALVES[n], *options, folder / f"spark-{n}", master) for n in range(workers)]

        def all_have_joined():
            with suppress(ValueError):  # while it starts, the master answers in plain text
                return httpx.get(f"http://127.0.0.1:{page}/json/", timeout=60).json()["aliveworkers"] == workers

        eventually(all_have_joined, 300)
        yield master, started


def load(service, files):
    if files:
        imported = service.command("import", *files)
        assert imported.returncode == 0, imported.stderr
    else:
        articles, impressions = planted.traffic(readers=50_000)
        service.post("articles", articles)
        service.post("impressions", impressions)
    service.sync()


def has_executors(spark_worker):
    """The script that starts a worker can leave it a dead child."""
    with suppress(psutil.NoSuchProcess):
        return any(child.status() != psutil.STATUS_ZOMBIE for child in spark_worker.children())
    return True


def train(service, model, spark_workers):
    """Returns the ended job with its wall seconds, CPU seconds and peak MB, counting all that it starts."""
    parents, cpu, peak = [*service.child("worker").children(), *spark_workers], {}, 0
    eventually(lambda: not any(map(has_executors, spark_workers)))  # the last job's
    eventually(lambda: psutil.cpu_percent(1) < 10, 300)  # a service that has just started is still loading
    started, job = time.monotonic(), service.http.post(f"/v1/models/{model}/train").json()
    while job["status"] in ("queued", "running"):
        time.sleep(0.1)
        with suppress(psutil.Error):
            processes = [process for parent in parents for process in parent.children(recursive=True)]
            cpu |= {process.pid: sum(process.cpu_times()[:2]) for process in processes}
            peak = max(peak, sum(process.memory_info().rss for process in processes))
        job = service.get(f"/v1/jobs/{job['id']}")
    assert job["status"] == "finished", job["cause"]
    return job, time.monotonic() - started, sum(cpu.values()), peak / 2**20


def check_serving(service):
    service.sync()
    read = service.recommend(strategy="als", limit=30)[::3]
    service.post("impressions", [{"article": id, "user": "benchmark"} for id in read])
    for strategy in ("popular", "als", "context", "hybrid"):
        query = {"strategy": strategy, "user": "benchmark", "by": "cluster"}
        answer = service.get("/v1/recommendations", **query)
        assert answer["strategy"] == strategy and min(item["score"] for item in answer["items"]) > 0, answer
        assert strategy != "popular" or "readers like you" in answer["items"][0]["reason"], answer
        print(f"  {strategy} serves: {answer['items'][0]['reason']}")


def measure(name, files, folder):
    with ExitStack() as stack:
        settings, spark_workers = {"clock": "events"}, []
        if SET_UPS[name]:
            os.environ["JAVA_HOME"] = str(java_home(PROGRAMS))
            settings["spark_master"], spark_workers = stack.enter_context(standalone_cluster(SET_UPS[name], folder))
        data_dir = folder / ("full" if name == "full" else "embedded")
        is_new = not data_dir.exists()
        service = Service(data_dir, *["--full"] * (name == "full"), **settings)
        stack.callback(service.stop)
        service.start()
        if is_new:
            load(service, files)
        if spark_workers:
            for process in (worker := service.child("worker"), *worker.children(recursive=True)):
                process.cpu_affinity(HALVES[0])
        at_rest = sum(child.memory_full_info().pss for child in psutil.Process(service.process.pid).children(True))
        print(f"{name}: the service holds {at_rest / 2**20:.0f} MB beside the job", flush=True)
        totals = [0.0, 0.0]
        for model in MODELS:
            job, wall, cpu, peak = train(service, model, spark_workers)
            metrics = ", ".join(f"{metric} {value:.4g}" for metric, value in job["result"]["metrics"].items())
            print(f"  {model:9} {wall:6.1f} s {cpu:6.1f} CPU s {peak:5.0f} MB   {metrics}", flush=True)
            totals = [totals[0] + wall, totals[1] + cpu]
        check_serving(service)
        return totals


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--on", nargs="+", choices=SET_UPS, default=["in-process", "full"])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        results = {name: measure(name, arguments.files, Path(scratch)) for name in arguments.on}
    first_wall, first_cpu = results[arguments.on[0]]
    for name, (wall, cpu) in results.items():
        print(f"{name:12} {wall:6.1f} s (x{wall / first_wall:.2f}) {cpu:6.1f} CPU s (x{cpu / first_cpu:.2f})")
