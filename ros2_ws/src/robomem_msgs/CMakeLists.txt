cmake_minimum_required(VERSION 3.16)
project(robomem_msgs)

find_package(ament_cmake REQUIRED)
find_package(builtin_interfaces REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(sensor_msgs REQUIRED)
find_package(std_msgs REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME}
  action/Ask.action
  action/Reason.action
  action/WaitFor.action
  msg/Answer.msg
  msg/Audio.msg
  msg/AffectedRecord.msg
  msg/Belief.msg
  msg/Candidate.msg
  msg/DetailedParcel.msg
  msg/Embedding.msg
  msg/EntityRef.msg
  msg/EntitySummary.msg
  msg/Error.msg
  msg/Event.msg
  msg/Evidence.msg
  msg/Identity.msg
  msg/MapPose.msg
  msg/MemoryInfo.msg
  msg/ModelChoice.msg
  msg/MouthSample.msg
  msg/Parcel.msg
  msg/Placement.msg
  msg/PrivacyRules.msg
  msg/PrivateRegion.msg
  msg/Receipt.msg
  msg/Receipts.msg
  msg/SearchPose.msg
  msg/SeenFace.msg
  msg/SeenObject.msg
  msg/SpeechPercept.msg
  msg/Step.msg
  msg/ViewPercept.msg
  msg/Viewpoint.msg
  msg/Window.msg
  srv/Approach.srv
  srv/Around.srv
  srv/Describe.srv
  srv/Enroll.srv
  srv/EnrollObject.srv
  srv/Forget.srv
  srv/ForgetBetween.srv
  srv/ListEntities.srv
  srv/Name.srv
  srv/Pause.srv
  srv/Pin.srv
  srv/PreviewForget.srv
  srv/Query.srv
  srv/Read.srv
  srv/RecordAction.srv
  srv/RecordTask.srv
  srv/Relabel.srv
  srv/Remember.srv
  srv/ReportOutcome.srv
  srv/ReportSearch.srv
  srv/Search.srv
  srv/WhereToLook.srv
  DEPENDENCIES builtin_interfaces geometry_msgs sensor_msgs std_msgs
)

ament_export_dependencies(rosidl_default_runtime)
ament_package()
