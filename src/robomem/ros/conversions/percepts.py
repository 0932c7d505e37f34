"""Converts percepts to and from ROS messages, without loss."""

from __future__ import annotations

from array import array

import numpy as np
from msgspec.structs import replace
from robomem_msgs import msg

from robomem.records.embedding import Embedding
from robomem.records.errors import BadInput
from robomem.records.geometry import Intrinsics, Pose, Viewpoint, Xyxy
from robomem.records.percepts import (
    Identity,
    Percept,
    SeenFace,
    SeenObject,
    SpeechPercept,
    ViewPercept,
)
from robomem.ros.conversions.geometry import (
    nanoseconds,
    point_message,
    pose_message,
    read_point,
    read_pose,
    time_message,
)


def view_message(view: ViewPercept, frame_id: str = "") -> msg.ViewPercept:
    message = msg.ViewPercept(
        camera=view.camera,
        width=int(view.width),
        height=int(view.height),
        objects=[_object_message(seen) for seen in view.objects],
        faces=[_face_message(face) for face in view.faces],
        scene=_embedding_message(view.scene),
        frame_jpeg=_byte_array(view.frame_jpeg),
        depth_png=_byte_array(view.depth_png),
        viewpoint=_viewpoint_message(view.viewpoint, view.stamp_ns),
    )
    message.header.stamp = time_message(view.stamp_ns)
    message.header.frame_id = frame_id
    if lens := view.intrinsics:
        message.intrinsics_valid = True
        message.fx, message.fy = float(lens.fx), float(lens.fy)
        message.cx, message.cy = float(lens.cx), float(lens.cy)
    return message


def read_view(message: msg.ViewPercept, shift_ns: int = 0) -> ViewPercept:
    """Convert a view message to a percept, adding `shift_ns` to every stamp."""
    if not message.width or not message.height:
        raise BadInput("the view has no width or height")
    lens = Intrinsics(message.fx, message.fy, message.cx, message.cy)
    return ViewPercept(
        stamp_ns=nanoseconds(message.header.stamp) + shift_ns,
        camera=message.camera,
        width=message.width,
        height=message.height,
        objects=tuple(_read_object(seen) for seen in message.objects),
        faces=tuple(_read_face(face, shift_ns) for face in message.faces),
        scene=_read_embedding(message.scene),
        frame_jpeg=bytes(message.frame_jpeg) or None,
        depth_png=bytes(message.depth_png) or None,
        intrinsics=lens if message.intrinsics_valid else None,
        viewpoint=_read_viewpoint(message.viewpoint),
    )


def speech_message(speech: SpeechPercept) -> msg.SpeechPercept:
    message = msg.SpeechPercept(
        end=time_message(speech.end_ns),
        text=speech.spoken,
        confidence=float(speech.confidence),
        voice=_embedding_message(speech.voice),
        voiced_s=float(speech.voiced_s),
        clip_wav=_byte_array(speech.clip_wav),
        loudness=array("d", speech.loudness),
    )
    message.header.stamp = time_message(speech.stamp_ns)
    return message


def read_speech(message: msg.SpeechPercept, shift_ns: int = 0) -> SpeechPercept:
    """Convert a speech message to a percept, adding `shift_ns` to every stamp."""
    stamp_ns = nanoseconds(message.header.stamp)
    return SpeechPercept(
        stamp_ns=stamp_ns + shift_ns,
        end_ns=max(stamp_ns, nanoseconds(message.end)) + shift_ns,
        text=message.text,
        confidence=message.confidence,
        voice=_read_embedding(message.voice),
        voiced_s=message.voiced_s,
        clip_wav=bytes(message.clip_wav) or None,
        loudness=tuple(message.loudness),
    )


def detailed_parcel(percept: Percept, frame_id: str = "") -> msg.DetailedParcel:
    """Pack a percept whole. `frame_id` is the optical frame of a view's camera."""
    if isinstance(percept, ViewPercept):
        identities = [face.identity for face in percept.faces]
        packed = msg.DetailedParcel(parcel=msg.Parcel(view=[view_message(percept, frame_id)]))
    else:
        identities = [percept.identity]
        packed = msg.DetailedParcel(
            parcel=msg.Parcel(speech=[speech_message(percept)]),
            language=percept.language or "",
            english=percept.text if percept.original else "",
            sound_wav=_byte_array(percept.sound_wav),
        )
    packed.identities = [
        msg.Identity(ids=list(each.ids), name=each.name or "") for each in identities if each
    ]
    return packed


def read_parcel(packed: msg.DetailedParcel, shift_ns: int = 0) -> Percept:
    """Unpack a parcel that holds one percept, adding `shift_ns` to every stamp."""
    identities = [Identity(tuple(each.ids), each.name or None) for each in packed.identities]
    if packed.parcel.speech:
        speech = read_speech(packed.parcel.speech[0], shift_ns)
        return replace(
            speech,
            text=packed.english or speech.text,
            original=(speech.text or None) if packed.english else None,
            language=packed.language or None,
            sound_wav=bytes(packed.sound_wav) or None,
            identity=identities[0] if identities else None,
        )
    view = read_view(packed.parcel.view[0], shift_ns)
    if not identities:
        return view
    if len(identities) != len(view.faces):
        raise BadInput("a parcel must hold one identity for each face, or none")
    pairs = zip(view.faces, identities, strict=True)
    return replace(view, faces=tuple(replace(face, identity=each) for face, each in pairs))


def _object_message(seen: SeenObject) -> msg.SeenObject:
    width_m, height_m = seen.size_m or (0.0, 0.0)
    return msg.SeenObject(
        track=int(seen.track),
        label=seen.label,
        score=float(seen.score),
        xyxy=np.array(seen.xyxy, np.float64),
        colour=seen.colour or "",
        appearance=_embedding_message(seen.appearance),
        crop_jpeg=_byte_array(seen.crop_jpeg),
        position_valid=seen.camera_xyz is not None,
        position=point_message(seen.camera_xyz or (0.0, 0.0, 0.0)),
        size_valid=seen.size_m is not None,
        width_m=float(width_m),
        height_m=float(height_m),
    )


def _read_object(message: msg.SeenObject) -> SeenObject:
    return SeenObject(
        track=message.track,
        label=message.label,
        score=message.score,
        xyxy=_read_box(message.xyxy),
        colour=message.colour or None,
        appearance=_read_embedding(message.appearance),
        crop_jpeg=bytes(message.crop_jpeg) or None,
        camera_xyz=read_point(message.position) if message.position_valid else None,
        size_m=(message.width_m, message.height_m) if message.size_valid else None,
    )


def _face_message(face: SeenFace) -> msg.SeenFace:
    return msg.SeenFace(
        track=int(face.track),
        score=float(face.score),
        xyxy=np.array(face.xyxy, np.float64),
        embedding=_embedding_message(face.embedding),
        quality=float(face.quality),
        crop_jpeg=_byte_array(face.crop_jpeg),
        position_valid=face.camera_xyz is not None,
        position=point_message(face.camera_xyz or (0.0, 0.0, 0.0)),
        mouth=[
            msg.MouthSample(stamp=time_message(stamp_ns), opening=float(opening))
            for stamp_ns, opening in face.mouth
        ],
    )


def _read_face(message: msg.SeenFace, shift_ns: int) -> SeenFace:
    return SeenFace(
        track=message.track,
        score=message.score,
        xyxy=_read_box(message.xyxy),
        embedding=_read_embedding(message.embedding),
        quality=message.quality,
        crop_jpeg=bytes(message.crop_jpeg) or None,
        camera_xyz=read_point(message.position) if message.position_valid else None,
        mouth=tuple((nanoseconds(each.stamp) + shift_ns, each.opening) for each in message.mouth),
    )


def _read_box(xyxy: np.ndarray) -> Xyxy:
    if not np.isfinite(xyxy).all():
        raise BadInput("a box is not finite")
    left, top, right, bottom = xyxy.tolist()
    return (left, top, right, bottom)


def _embedding_message(embedding: Embedding | None) -> msg.Embedding:
    if embedding is None:
        return msg.Embedding()
    return msg.Embedding(model=embedding.model, values=array("f", embedding.values.tobytes()))


def _read_embedding(message: msg.Embedding) -> Embedding | None:
    if not message.model:
        return None
    values = np.asarray(message.values, np.float32)
    length = float(np.linalg.norm(values))
    if not 0.0 < length < np.inf:
        raise BadInput(f"the {message.model} vector is empty or not finite")
    if abs(length - 1.0) > 0.01:
        return Embedding.from_values(message.model, values)
    # The vector is already a unit vector, and normalising it again would change its rounding.
    return Embedding(message.model, values.astype("<f2").tobytes())


def _viewpoint_message(viewpoint: Viewpoint, stamp_ns: int) -> msg.Viewpoint:
    """Convert a viewpoint. A map pose that the localiser doubts is filled in, but not `valid`."""
    is_trusted = viewpoint.localisation != "poor"
    return msg.Viewpoint(
        robot=_map_pose_message(viewpoint.robot, stamp_ns, is_trusted),
        camera=_map_pose_message(viewpoint.camera, stamp_ns, is_trusted),
        camera_in_odom=_map_pose_message(viewpoint.camera_in_odom, stamp_ns, valid=True),
    )


def _read_viewpoint(message: msg.Viewpoint) -> Viewpoint:
    is_poor = _is_doubted(message.robot) or _is_doubted(message.camera)
    return Viewpoint(
        robot=_read_map_pose(message.robot),
        camera=_read_map_pose(message.camera),
        camera_in_odom=_read_map_pose(message.camera_in_odom),
        localisation="poor" if is_poor else "good",
    )


def _is_doubted(message: msg.MapPose) -> bool:
    return not message.valid and bool(message.pose.header.frame_id and message.map_id)


def _map_pose_message(pose: Pose | None, stamp_ns: int, valid: bool) -> msg.MapPose:
    if pose is None:
        return msg.MapPose()
    return msg.MapPose(valid=valid, pose=pose_message(pose, stamp_ns), map_id=pose.map_id)


def _read_map_pose(message: msg.MapPose) -> Pose | None:
    is_given = message.valid or _is_doubted(message)
    return read_pose(message.pose, message.map_id) if is_given else None


def _byte_array(data: bytes | None) -> array:
    """Wrap bytes in an array, which rclpy accepts without validating each element."""
    return array("B", data or b"")
