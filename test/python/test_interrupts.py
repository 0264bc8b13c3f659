"""Ctrl-C, and forks during a call that needs the GIL."""

import pytest
from support import run_python

# Each would take minutes. The limit is on CPU time, which does not depend on the machine's load.
LONG_CALLS = {
    "align_pairs": "context.align_pairs([(points.copy(), points, None) for _ in range(999)], slow)",
    "align": "context.align(big, big + 0.1, None, slow)",
    "align_batch": "context.align_batch(voxels, cloud, np.tile(np.eye(4), (50000, 1, 1)))",
    "search": "context.search(voxels, cloud, np.eye(4), wide)",
    "normals": "context.estimate_normals(context.prepare(big), voxreg.NormalOptions(radius=25))",
    "insert": "context.insert(voxels, context.prepare(big, slow.cloud))",
}


@pytest.mark.parametrize("call", LONG_CALLS)
def test_ctrl_c_ends_a_long_call_and_changes_nothing(call):
    printed = run_python(f"""if True:
        import os, signal, threading, time, numpy as np, voxreg
        from support import read_scan
        signal.signal(signal.SIGINT, signal.default_int_handler)
        context = voxreg.Context(backend="cpu", threads=2)
        points = read_scan("target")
        big = np.random.default_rng(1).uniform(0, 50, (300000, 3))
        cloud = context.prepare(points)
        voxels = context.build_map(cloud, voxreg.Options(map=voxreg.MapOptions(resolution=1)))
        before = context.align(voxels, cloud), context.map_to_bytes(voxels)
        slow = voxreg.Options(cloud=voxreg.CloudOptions(covariance_neighbors=999))
        wide = voxreg.Options(search=voxreg.SearchOptions(translation=250))
        sent = []
        def interrupt():
            sent.append(time.process_time())
            os.kill(os.getpid(), signal.SIGINT)
        threading.Timer(0.5, interrupt).start()
        try:
            {LONG_CALLS[call]}
        except KeyboardInterrupt:
            print(time.process_time() - sent[0] < 2)
        print(before == (context.align(voxels, cloud), context.map_to_bytes(voxels)))
    """)
    assert printed.split() == ["True", "True"]


def test_fork_during_refine_and_from_its_callback():
    printed = run_python("""if True:
        import os, signal, threading, numpy as np, voxreg
        from support import read_scan
        signal.alarm(120)
        context, started = voxreg.Context(backend="cpu", threads=2), threading.Event()
        arguments = [read_scan("target")] * 4, np.tile(np.eye(4), (4, 1, 1))
        def fork(*_):
            if os.fork() == 0:
                os._exit(0)
            assert os.wait()[1] == 0
        thread = threading.Thread(
            target=lambda: context.refine(*arguments, progress=lambda *_: started.set()))
        thread.start()
        started.wait()
        while thread.is_alive():
            fork()
        print(context.refine(*arguments, progress=fork).untied)
    """)
    assert printed == "[]\n"
