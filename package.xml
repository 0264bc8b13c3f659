<?xml version="1.0"?>
<package format="3">
  <name>voxreg</name>
  <version>0.3.0</version>
  <description>Point cloud registration on the GPU: VGICP and NDT on Gaussian voxel maps</description>
  <!-- The format demands an address; the project has none. -->
  <maintainer email="none@voxreg.invalid">the voxreg authors</maintainer>
  <license>BSD-3-Clause</license>

  <buildtool_depend>cmake</buildtool_depend>
  <depend>eigen</depend>
  <depend>libpcl-all-dev</depend>
  <build_depend>cli11</build_depend>
  <build_depend>liblzf-dev</build_depend>
  <build_depend>nlohmann-json-dev</build_depend>
  <test_depend>gtest</test_depend>

  <export>
    <build_type>cmake</build_type>
  </export>
</package>
