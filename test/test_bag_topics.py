import pytest

from stereo_conf_node import InputError
from stereo_conf_node.bags.topics import find_stereo_topics


def find(topics, *given):
    """A topic's name gives its type. {} stands for left and for right."""
    names = [name.format(side) for name in topics.split() for side in ("left", "right")]
    types = {
        name: f"sensor_msgs/msg/{'CameraInfo' if 'info' in name else 'Image'}" for name in names
    }
    return find_stereo_topics(types, [*given, None, None, None, None][:4])


@pytest.mark.parametrize(
    ("others", "image", "info"),
    [
        ("/a/{}/image_raw /colour /a/camera_info", "/a/{}/image_rect", "/a/{}/camera_info"),
        ("/{}/camera_info /{}/image_raw", "/{}/image_rect", "/{}/camera_info_rect"),
        ("/{}/camera_info_rect /{}/camera_info_small", "/{}/image_raw", "/{}/camera_info"),
        ("/{}/camera_info", "/{}/image_raw", "/{}/camera_info_raw"),
        ("/{}/camera_info /{}/image", "/{}/rect/image", "/{}/rect/camera_info"),
        ("/{}/camera_info", "/{}/image_rect", "/{}/image_rect/camera_info"),
        ("/{}/image_rect_color /{}/depth", "/{}/image_rect", "/{}/camera_info"),
        ("/{}_raw/camera_info", "/{}/image_rect", "/{}/camera_info"),
        ("/cam/camera_info", "/cam/{}_image", "/cam/{}_camera_info"),
        ("", "/cam/{}", "/cam/camera_info"),
        ("", "/{0}/{0}_image", "/{}/camera_info"),
    ],
)
def test_the_best_images_and_their_own_calibration(others, image, info):
    expected = tuple(name.format(side) for name in (image, info) for side in ("left", "right"))
    assert find(f"{others} {image} {info}") == expected


def test_another_cameras_calibration_is_not_taken():
    found = find("/a/{}/image /b/{}/camera_info /camera_info /a/colour/camera_info")
    assert found.left_info is found.right_info is None


@pytest.mark.parametrize("sides", [("left", "right"), ("infra1", "infra2")])
@pytest.mark.parametrize("rig", ["left_rig", "right_rig"])
def test_the_partner_is_on_the_same_rig(rig, sides):
    rigs = " ".join(
        f"/{{}}_rig/{side}/{leaf}" for side in sides for leaf in ("image", "camera_info")
    )
    expected = tuple(f"/{rig}/{side}/{leaf}" for leaf in ("image", "camera_info") for side in sides)
    assert find(rigs, expected[0]) == find(rigs, None, expected[1]) == expected
    with pytest.raises(InputError, match=r"holds 2 stereo pairs .* --left-image"):
        find(rigs)


def test_what_cannot_be_a_pair_is_named():
    with pytest.raises(InputError, match="--left-image is /c, and the bag offers /a/left"):
        find("/a/{}", "/c")
    with pytest.raises(InputError, match=r"same topic, /cam\. .*side by side"):
        find("/cam", "cam", "/cam")
    with pytest.raises(InputError, match=r"no stereo pairs .* side by side"):
        find("/cam")
    with pytest.raises(InputError, match=r"video codec \(/left/ffmpeg\)"):
        find_stereo_topics(
            {"/left/ffmpeg": "ffmpeg_image_transport_msgs/msg/FFMPEGPacket"}, [None] * 4
        )
