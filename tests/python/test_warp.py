import pytest
import warp as wp
from support import finds, related, text_at


@wp.kernel
def shift(source: wp.array2d(dtype=float), out: wp.array(dtype=wp.vec3), by: int):
    i = wp.tid()
    out[i + by] = wp.vec3(source[i, 0])


@wp.kernel
def total(values: wp.array(dtype=float), out: wp.array(dtype=float), is_atomic: bool):
    value = values[wp.tid()]
    if is_atomic:
        wp.atomic_add(out, 0, value * value)
    else:
        out[0] = out[0] + value * value


@pytest.mark.parametrize("is_recorded", [False, True])
def test_overrun_by_one_is_told_in_python(is_recorded):
    source = wp.ones((10, 2))
    out = wp.empty(10, dtype=wp.vec3)
    wp.launch(shift, 10, [source, out, 0])
    assert (out.numpy() == 1).all()
    with finds("out-of-bounds") as found:
        if recorded := wp.launch(shift, 10, inputs=[source], outputs=[out, 1], record_cmd=is_recorded):
            recorded.launch()
    finding = found.finding
    assert text_at(finding.stack) == "out[i + by] = wp.vec3(source[i, 0])"
    assert text_at(related(finding, "allocated")) == "out = wp.empty(10, dtype=wp.vec3)"
    assert "index [10] of `out`, a vec3f array with shape (10,) and strides (1,)" in finding.text


def test_threads_that_add_without_atomics_race():
    values, out = wp.full(64, 3.0, requires_grad=True), wp.zeros(1, requires_grad=True)
    with wp.Tape() as tape:
        wp.launch(total, 64, [values, out, True])
    tape.backward(out)
    assert out.numpy()[0] == 64 * 9 and (values.grad.numpy() == 6).all()
    with finds("data-race") as found:
        wp.launch(total, 2, [wp.array([1.0, 2.0], dtype=float), out, False])
    assert "`out`" in found.finding.message and "wp.atomic_add" in found.finding.text


def test_the_cache_is_private(tmp_path):
    wp.init()
    private = wp.config.kernel_cache_dir
    wp._src.build.init_kernel_cache(tmp_path)
    assert wp.config.kernel_cache_dir == private and list(tmp_path.iterdir()) == []
