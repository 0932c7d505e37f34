from robomem.ros.topic_findings import positions, sensor_topics, unused_topics


def test_sensor_topics_that_no_node_reads_are_named_with_the_cause():
    published = {
        "/front/image_raw": ["sensor_msgs/msg/Image"],
        "/front/image_raw/ffmpeg": ["ffmpeg_image_transport_msgs/msg/FFMPEGPacket"],
        "/back/image_raw": ["sensor_msgs/msg/Image"],
        "/side/image_raw": ["sensor_msgs/msg/Image"],
        "/robomem/annotated": ["sensor_msgs/msg/Image"],
        "/cmd_vel": ["geometry_msgs/msg/Twist"],
    }
    assert [
        each.text for each in unused_topics(sensor_topics(published), {"/front/image_raw"})
    ] == [
        "not used: /back/image_raw, /side/image_raw: no input is remapped there",
        "not used: /front/image_raw/ffmpeg: /front/image_raw shows the same",
    ]


def test_the_share_of_sightings_with_a_position():
    [finding] = positions({"sightings": "8", "sightings_with_position": "6"})
    assert finding.text.startswith("6 of 8 sightings got a position (75%)")
    assert list(positions({"sightings": "0"})) == []
