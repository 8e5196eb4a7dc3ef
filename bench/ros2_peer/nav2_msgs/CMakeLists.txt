# Stands in for Nav2's message package, which has no wheel. It has only the fields that Yonder uses.
cmake_minimum_required(VERSION 3.20)
project(nav2_msgs)
find_package(ament_cmake REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(rosidl_default_generators REQUIRED)
rosidl_generate_interfaces(
  nav2_msgs action/NavigateToPose.action msg/SpeedLimit.msg DEPENDENCIES geometry_msgs std_msgs
)
ament_package()
