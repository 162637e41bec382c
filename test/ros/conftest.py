import pytest


@pytest.fixture
def make_bench(tmp_path):
    import rclpy

    from node_bench import Bench

    benches = []

    def make():
        benches.append(Bench(tmp_path))
        return benches[-1]

    rclpy.init()
    yield make
    for bench in benches:
        bench.close()
    rclpy.shutdown()


@pytest.fixture
def bench(make_bench):
    return make_bench()
