"""Scripts without MPI that stand still, and healthy ones that only seem to. The argument names a function."""

import multiprocessing
import os
import resource
import signal
import socket
import subprocess
import sys
import threading
import time


def crosses_locks():
    locks, both_hold_one = [threading.Lock(), threading.Lock()], threading.Barrier(2)

    def take_both(first):
        locks[first].acquire()
        both_hold_one.wait()
        locks[1 - first].acquire()  # the second lock

    threading.Thread(target=take_both, args=[1]).start()
    take_both(0)


def square(number):
    if number == 5 and sys.argv[1] == "loses_worker":
        mesh = b"x" * (200 << 20)
        os.kill(os.getpid(), signal.SIGKILL + mesh.count(0))
    if number == 5 and sys.argv[1] == "crashes_worker":
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        os.abort()
    if number == 5 and sys.argv[1] == "worker_exits":
        os._exit(3)
    if number == 5 and sys.argv[1] == "worker_sticks":
        lock = threading.Lock()
        with lock, lock:  # the worker's lock
            pass
    return number * number


def pool():
    with multiprocessing.get_context("fork").Pool(3) as workers:
        print(sum(workers.map(square, range(9), 1)))  # the pool


loses_worker = crashes_worker = worker_exits = worker_sticks = pool


def kills_helpers():
    try:
        subprocess.run(["sleep", "9"], timeout=0.1, check=False)
    except subprocess.TimeoutExpired:
        print("too slow")
    print(subprocess.run(["sh", "-c", "kill -KILL $$"], check=False).returncode)


def sticks_after_helpers():
    kills_helpers()
    crosses_locks()


def downloads():
    """Linux counts no bytes for a socket's send and recv. The server is a process of its own."""
    own, servers = socket.socketpair()
    if os.fork() == 0:
        if os.fork() == 0:
            while not os.path.exists("stop"):
                time.sleep(1.5)
                servers.send(b"x")
        os._exit(0)
    os.wait()
    servers.close()
    while own.recv(1):
        pass


globals()[sys.argv[1]]()
