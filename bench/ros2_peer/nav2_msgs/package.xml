<?xml version="1.0"?>
<package format="3">
  <name>nav2_msgs</name>
  <version>0.0.0</version>
  <description>A stand-in for tests</description>
  <maintainer email="nobody@example.com">Yonder</maintainer>
  <license>None</license>
  <member_of_group>rosidl_interface_packages</member_of_group>
</package>
