"""Templates, from their text to a verdict on many queries."""

import pytest

from tests.networks import network
from tests.sketch import verified

QUEUE = """const int N = %d; typedef int[0, N - 1] id_t; chan ask[id_t], done; urgent chan go[id_t];
process Worker(const id_t id) { clock x; state idle, waiting, busy { x <= 2 }; init idle;
  trans idle -> waiting { sync ask[id]!; }, waiting -> busy { sync go[id]?; assign x = 0; },
    busy -> idle { guard x >= 1; sync done!; }; }
process Desk() { id_t list[N]; int[0, N] len; bool taken;
  void pop() { for (i : int[0, N - 2]) list[i] = list[i + 1]; list[N - 1] = 0; len--; }
  state open; init open;
  trans open -> open { select e : id_t; guard len < N; sync ask[e]?; assign list[len++] = e; },
    open -> open { sync done?; assign taken = false; },
    open -> open { guard !taken && len > 0; sync go[list[0]]!; assign taken = true, pop(); }; }
system Worker, Desk;"""


@pytest.mark.parametrize("workers", [4, 6, 7])
def test_a_queue_with_a_query_for_each_worker(benchmark, pool, workers):
    waits = [f"Worker({at}).waiting --> Worker({at}).busy" for at in range(workers)]
    queries = "A[] (sum (i : id_t) Worker(i).busy) <= 1", "A[] not deadlock", *waits
    report = benchmark.pedantic(lambda: verified(pool, network(QUEUE % workers, *queries), 300), rounds=1)
    benchmark.extra_info["states"] = report.properties[0].states
    assert report.status == "clean"
