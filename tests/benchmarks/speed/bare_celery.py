"""The baseline: a prefork Celery worker of two children, whose task only writes a byte to say that it ran."""

import os
import select
import signal
import subprocess
import sys
from contextlib import closing, contextmanager

from celery import Celery

from tests.rig import RedisServer


def make_app(url):
    app = Celery("bare", broker=url.replace("unix://", "redis+socket://"))
    app.conf.update(task_ignore_result=True, task_acks_late=True, worker_prefetch_multiplier=1)
    return app


@contextmanager
def bare_celery():
    """A function that publishes so many tasks, and returns when all have run."""
    reader, writer = os.pipe()
    with closing(RedisServer()) as redis, make_app(redis.url) as app, open(reader, "rb", 0) as ran:
        command = [sys.executable, "-m", __name__, redis.url]
        worker = subprocess.Popen(command, stdout=writer, env=os.environ | {"PYTHONWARNINGS": "ignore"})
        os.close(writer)

        def run(tasks):
            for _ in range(tasks):
                app.send_task("nothing", ignore_result=True)
            while tasks:
                marks = ran.read(tasks) if select.select([ran], [], [], 60)[0] else b""
                assert marks, "the worker runs no task"
                tasks -= len(marks)

        try:
            run(20)
            yield run
        finally:
            worker.send_signal(signal.SIGQUIT)  # Cold: it has nothing to finish.
            worker.wait()


def serve(url):
    app, ran = make_app(url), os.dup(1)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Whatever Celery prints must not count as a task.

    @app.task(name="nothing")
    def nothing():
        os.write(ran, b".")

    without = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    app.worker_main(["worker", "--concurrency", "2", "--loglevel", "error", *without])


if __name__ == "__main__":
    serve(sys.argv[1])
