import pytest

from stereo_conf_node import InputError
from stereo_conf_node.formats.parameter_files import full_name, read_parameter_file
from stereo_conf_node.stream.parameters import Parameters

PATTERNS = [
    *("/**", "/*", "/*/*", "/**/stereo_conf_node", "/*/stereo_conf_node", "stereo_conf_node"),
    *("front/stereo_conf_node", "/rear/stereo_conf_node", "/front/**", "/front/*", "/front/other"),
]
# Every parameter of 0.1.0, as `ros2 param dump` gives them.
RELEASED = """/camera/stereo_conf_node:
  ros__parameters:
    backend: auto
    baseline: 0.06
    budget_ms: 28.9
    cloud_step: 1
    confidence_model: ''
    image_transport: raw
    keep_fraction: 0.85
    left_calibration: ''
    max_depth: 100.0
    max_rate: 0.0
    min_confidence: 0.85
    min_depth: 0.0
    min_disparity: 0
    min_quality: 0.1
    num_disparities: 96
    projector_frames: all
    reliability: auto
    right_calibration: ''
    sure_confidence: 0.94
    sync_tolerance_ms: 1.0
    threads: 0
    qos_overrides:
      /points2: {publisher: {depth: 2}}
    start_type_description_service: true
    use_sim_time: false
"""


@pytest.fixture
def read(tmp_path):
    def from_text(text, node=None):
        (tmp_path / "p.yaml").write_text(text)
        return read_parameter_file(tmp_path / "p.yaml", node)

    return from_text


def sections(*nodes):
    return "".join(
        f'"{node}":\n  ros__parameters: {{last: {number}, from_{number}: 5e-2}}\n'
        for number, node in enumerate(nodes)
    )


@pytest.mark.parametrize("namespace", ["/", "/front", "/front/low"])
@pytest.mark.parametrize("patterns", [PATTERNS, PATTERNS[::-1], ["/**", "/front/*", "/**"]])
def test_a_node_gets_what_ros_gives_it(ros_environment, read, tmp_path, namespace, patterns):
    from rclpy.node import Node

    ours = read(sections(*patterns), full_name(namespace, "stereo_conf_node"))
    node = Node(
        "stereo_conf_node",
        namespace=namespace,
        cli_args=["--ros-args", "--params-file", str(tmp_path / "p.yaml")],
        automatically_declare_parameters_from_overrides=True,
    )
    given = {name: one.value for name, one in node.get_parameters_by_prefix("").items()}
    node.destroy_node()
    assert ours == {name: given[name] for name in given if name.startswith(("last", "from_"))}


def test_namespaces_may_be_nested_keys(read):
    text = "front:\n  stereo_conf_node:\n    ros__parameters: {baseline: 0.1}\n"
    assert read(text, "/front/stereo_conf_node") == read(text) == {"baseline": 0.1}


@pytest.mark.parametrize(
    ("nodes", "node"),
    [
        (["/rear/stereo_conf_node"], "/front/stereo_conf_node"),
        (["/wheels"], None),
        (["/front/stereo_conf_node", "/rear/stereo_conf_node"], None),
        (["/**", "/rear/stereo_conf_node"], None),
    ],
)
def test_another_nodes_section_is_never_guessed_to_be_ours(read, nodes, node):
    with pytest.raises(InputError, match=f"{nodes[-1]}: give your node's full name with --node"):
        read(sections(*nodes), node)


def test_a_file_without_sections_is_named(read):
    with pytest.raises(InputError, match=r"p\.yaml has no ros__parameters"):
        read("baseline: 0.1")


def test_the_releases_parameters_still_load(read):
    values = read(RELEASED)
    loaded = Parameters().changed(values).by_name()
    assert len(values) == 21 and all(loaded[name] == values[name] for name in values)
