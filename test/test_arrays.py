"""The kinds of array that `match` takes and gives: colour, 16 bits, and on the GPU."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from support import pairs

from stereo_conf_node import Camera, InputError, Matcher
from stereo_conf_node.backends.engine import POINT
from stereo_conf_node.stream.decoding import decode_pair

CAMERA = Camera(200.0, 200.0, 79.5, 29.5, 0.05)
PLANE = pairs.noisy(pairs.shifted(60, 160, 10))
NOISE = np.random.RandomState(0).randint(0, 256, (2, 60, 160), np.uint8)
# Each makes an array with its own kind of strides, and the same pixels.
LAYOUTS = {
    "contiguous": lambda image, put: put(image),
    "cropped": lambda image, put: put(np.pad(image, 3))[3:-3, 3:-3],
    "transposed": lambda image, put: put(image.T.copy()).T,
    "reversed": lambda image, put: put(image[::-1, ::-1].copy())[::-1, ::-1],
    "one channel": lambda image, put: put(np.dstack([image // 2, image]))[..., 1],
}


def coloured(image, channels=3, dtype=np.uint8):
    gain = np.iinfo(dtype).max // 255
    planes = [image // 2, image, 255 - image // 3, 0 * image][:channels]
    return (np.dstack(planes).astype(int) * gain).astype(dtype)


@pytest.fixture
def cupy():
    return pytest.importorskip("cupy")


@pytest.mark.parametrize(
    ("encoding", "convert"),
    [
        ("bgr8", coloured),
        ("bgra8", lambda image: coloured(image, 4)),
        ("bgr16", lambda image: coloured(image, 3, np.uint16)),
        ("mono8", lambda image: image[..., None]),
        ("mono16", lambda image: 4 * image.astype(np.uint16)),
        ("mono16", lambda image: (image.astype(int) + 30_000).astype(">u2")),
    ],
)
def test_colour_and_16_bits_are_read_as_the_node_reads_them(make_matcher, encoding, convert):
    arrays = [convert(image) for image in PLANE]
    messages = [
        SimpleNamespace(
            **dict(height=60, width=160, encoding=encoding, step=array.strides[0]),
            **dict(data=array.tobytes(), is_bigendian=array.dtype.byteorder == ">"),
        )
        for array in arrays
    ]
    result = make_matcher().match(*arrays, CAMERA)
    pairs.assert_same_result(result, make_matcher().match(*decode_pair(*messages), CAMERA))
    assert np.nanmedian(result.depth) == pytest.approx(1.0, rel=0.01)


def test_pytorch_tensors_on_the_host():
    torch = pytest.importorskip("torch")
    result = Matcher().match(*map(torch.from_numpy, PLANE), CAMERA)
    pairs.assert_same_result(result, Matcher().match(*PLANE, CAMERA))


def test_on_device_needs_a_gpu():
    pytest.importorskip("numba")
    with pytest.raises(InputError, match=r"on_device needs backend='cuda'.* runs on the CPU"):
        Matcher(backend="cpu").match(*PLANE, on_device=True)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_gather_kernel_takes_any_strides(emulate, layout):
    log = emulate().log
    arrays = LAYOUTS[layout](PLANE[0], np.array), PLANE[1]
    # The emulator's device memory is the host's.
    images = [
        SimpleNamespace(__cuda_array_interface__=array.__array_interface__) for array in arrays
    ]
    matcher = Matcher()
    expected = matcher.match(*PLANE, CAMERA)
    matcher.match(*pairs.shifted(60, 160, 20, seed=1), CAMERA)
    log.clear()
    pairs.assert_same_result(matcher.match(*images, CAMERA), expected)
    assert "upload" not in [entry[0] for entry in log]


@pytest.mark.gpu
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("backend", ["cuda", "cpu"])
def test_cupy_images_with_any_strides(cupy, layout, backend):
    if backend == "cpu":
        pytest.importorskip("numba")
    images = LAYOUTS[layout](PLANE[0], cupy.asarray), cupy.asarray(PLANE[1])
    result = Matcher(backend=backend).match(*images, CAMERA)
    pairs.assert_same_result(result, Matcher(backend="cuda").match(*PLANE, CAMERA))


@pytest.mark.gpu
def test_colour_on_the_gpu_and_a_pair_in_two_places(cupy):
    colour = [coloured(image, 3, np.uint16) for image in PLANE]
    for left, right in colour, PLANE:
        expected = Matcher().match(left, right, CAMERA)
        for pair in (cupy.asarray(left), cupy.asarray(right)), (left, cupy.asarray(right)):
            pairs.assert_same_result(Matcher().match(*pair, CAMERA), expected)


@pytest.mark.gpu
@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("convert", [np.array, lambda image: cv2.merge(3 * [image])])
def test_images_that_the_callers_stream_is_still_writing(cupy, version, convert):
    """Version 2 of the interface names no stream, and means the default one."""
    matcher, sources = Matcher(), [cupy.asarray(convert(image)) for image in PLANE]
    expected = matcher.match(*PLANE, CAMERA)
    images = [cupy.zeros_like(source) for source in sources]
    cupy.cuda.Device().synchronize()
    stream = cupy.cuda.Stream(non_blocking=True) if version == 3 else cupy.cuda.Stream.null
    with stream:
        for image, source in zip(images, sources):
            cupy.add(source, 0, out=image)
        interfaces = [dict(image.__cuda_array_interface__) for image in images]
    if version == 2:
        for interface in interfaces:
            del interface["stream"]
    given = [SimpleNamespace(__cuda_array_interface__=interface) for interface in interfaces]
    pairs.assert_same_result(matcher.match(*given, CAMERA), expected)


@pytest.mark.gpu
def test_tensors_that_pytorchs_stream_is_still_writing(cupy):
    torch = pytest.importorskip("torch")
    if not torch.version.cuda:
        pytest.skip("this PyTorch was built without CUDA")
    matcher, sources = Matcher(), [torch.from_numpy(image).cuda() for image in PLANE]
    expected = matcher.match(*PLANE, CAMERA)
    images = [torch.zeros_like(source.T.contiguous()).T for source in sources]
    busy = torch.ones(4096, 4096, device="cuda")
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        for image, source in zip(images, sources):
            busy = busy @ busy  # holds the copy back
            image.copy_(source)
        result = matcher.match(*images, CAMERA, on_device=True)
    depth = torch.as_tensor(result.depth, device="cuda")
    np.testing.assert_array_equal(depth.cpu().numpy(), expected.depth)


@pytest.mark.gpu
@pytest.mark.parametrize(("pair", "usable"), [(PLANE, True), (NOISE, False)])
def test_results_on_the_device_outlive_the_next_call(cupy, pair, usable):
    matcher = Matcher()
    result = matcher.match(*map(cupy.asarray, pair), CAMERA, on_device=True)
    matcher.match(*pairs.shifted(60, 160, 20, seed=1), CAMERA, on_device=True)

    assert result.usable == usable and not any(isinstance(v, np.ndarray) for v in result)
    arrays = {n: v.get() for n, v in result._asdict().items() if isinstance(v, cupy.ndarray)}
    for name in "points", "map_points":
        assert arrays[name].shape[1:] == (4,) and arrays[name].dtype == np.float32
        arrays[name] = arrays[name].view(POINT)[:, 0]
    pairs.assert_same_result(result._replace(**arrays), Matcher().match(*pair, CAMERA))
