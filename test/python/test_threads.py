import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import voxreg
from support import assert_same_voxels, run_python, shift


def lets_another_thread_run(call):
    """With no forced switches, the other thread gets the GIL only if `call` gives it up."""
    go, ran = threading.Event(), []
    other = threading.Thread(target=lambda: go.wait() and ran.append(True))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        other.start()
        go.set()
        for _ in range(2000):  # A busy machine may be slow to wake it.
            call()
            if ran:
                return True
        return False
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_long_calls_release_the_gil(context, target, source, options):
    cloud = context.prepare(source, options.cloud)
    voxels = context.build_map(cloud)
    odometry = voxreg.Odometry(context_options=voxreg.ContextOptions(backend=context.backend))
    pose = np.eye(4)
    calls = {
        "align": lambda: context.align(target, source, None, options),
        "align to a map": lambda: context.align(voxels, cloud),
        "align_batch": lambda: context.align_batch(voxels, cloud, pose[None]),
        "prepare": lambda: context.prepare(source),
        "build_map": lambda: context.build_map(cloud),
        "insert": lambda: context.insert(voxels, cloud),
        "nearest": lambda: context.nearest(cloud, target),
        "cluster": lambda: context.cluster(source),
        "estimate_normals": lambda: context.estimate_normals(cloud),
        "odometry": lambda: odometry.add(source),
    }
    assert [name for name, call in calls.items() if not lets_another_thread_run(call)] == []
    assert not lets_another_thread_run(voxreg.Options)


def test_threads_share_a_map(backend, context, target):
    cloud = context.prepare(target, voxreg.CloudOptions(downsample=1.0))
    shared, expected = context.build_map(cloud), context.build_map(cloud)

    def work(number):
        own = voxreg.Context(backend=backend, threads=1)
        for _ in range(5):
            own.insert(shared, cloud, shift(number))
            own.add_tile(shared, str(number), cloud)
            assert own.voxels(shared)["points"].sum() % cloud.size == 0
            assert pickle.loads(pickle.dumps(shared)).counts.used % cloud.size == 0
            own.remove_tile(shared, str(number))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    for number in list(range(4)) * 5:
        context.insert(expected, cloud, shift(number))
    assert_same_voxels(context.voxels(shared), context.voxels(expected))


def test_threads_share_an_odometry(backend, target):
    settings = voxreg.ContextOptions(backend=backend)
    shared, expected = voxreg.Odometry(None, settings), voxreg.Odometry(None, settings)

    def work(_):
        shared.add(target[::4])
        return len(shared.context.voxels(shared.map))

    with ThreadPoolExecutor(4) as pool:
        assert min(pool.map(work, range(8))) > 0
    for _ in range(8):
        expected.add(target[::4])
    assert pickle.dumps(shared.map) == pickle.dumps(expected.map)


def test_a_call_keeps_the_options_that_it_began_with(context, target, source, options):
    outcomes = []
    for resolution in (1, 2):
        options.map.resolution = resolution
        outcomes.append(context.align(target, source, None, options))
    with ThreadPoolExecutor(2) as pool:
        calls = [pool.submit(context.align, target, source, None, options) for _ in range(4)]
        while not all(call.done() for call in calls):
            options.map.resolution = 3 - options.map.resolution
    assert all(call.result() in outcomes for call in calls)


def test_default_contexts_in_threads(backend, target, source):
    def work(_):
        return voxreg.align(target, source, downsample=0.5, backend=backend)

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(work, range(6))) == [work(0)] * 6


def test_fork():
    printed = run_python("""if True:
        import gc, os, signal, voxreg
        from support import read_scan
        scans = read_scan("target"), read_scan("source")
        context = voxreg.Context(backend="cpu", threads=3)
        cloud = context.prepare(scans[0])
        voxels = context.build_map(cloud)
        expected = voxreg.align(*scans, downsample=0.5, backend="cpu")
        if os.fork() == 0:
            signal.alarm(120)
            try:
                context.prepare(scans[0])
            except voxreg.Error as error:
                print("fork" in str(error))
            del context
            print(voxreg.align(*scans, downsample=0.5, backend="cpu") == expected)
            print(voxreg.Context(backend="cpu").align(voxels, cloud).converged)
        else:
            print(os.wait()[1], context.align(voxels, cloud).converged)
    """)
    assert printed.split() == ["True", "True", "True", "0", "True"]


def test_fork_while_another_thread_inserts():
    printed = run_python("""if True:
        import os, signal, threading, voxreg
        from support import read_scan
        context = voxreg.Context(backend="cpu", threads=2)
        cloud = context.prepare(read_scan("target"))
        voxels = context.build_map(cloud)
        started, done = threading.Event(), threading.Event()
        def work():
            while not done.is_set():
                context.insert(voxels, cloud)
                started.set()
        thread = threading.Thread(target=work)
        thread.start()
        started.wait()
        for _ in range(10):
            if os.fork() == 0:
                signal.alarm(30)
                own = voxreg.Context(backend="cpu")
                own.insert(voxels, cloud)
                whole = own.voxels(voxels)["points"].sum() % cloud.size == 0
                os._exit(0 if len(voxels) > 0 and whole else 1)
            print(os.wait()[1])
        done.set()
        thread.join()
    """)
    assert printed.split() == ["0"] * 10


def test_exit_while_a_daemon_thread_is_in_a_call(backend):
    printed = run_python(f"""if True:
        import threading, voxreg
        from support import read_scan
        points, started = read_scan("target")[:300], threading.Event()
        def work():
            while True:
                voxreg.cluster(points, backend="{backend}")
                started.set()
        threading.Thread(target=work, daemon=True).start()
        print(started.wait(120))
    """)
    assert printed == "True\n"
